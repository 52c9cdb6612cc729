// What the shop sets on the script tag. Read on each use, so a page can swap the token without a reload.

interface Options {
  name?: string;
  color?: string;
  greeting?: string;
  language?: string;
  token?: string;
  theme?: string;
  layout?: string;
  target?: string;
  position?: string;
  shipTo?: string;
  currency?: string;
}

export const script = document.currentScript as HTMLScriptElement;
export const options: Options = script.dataset;
