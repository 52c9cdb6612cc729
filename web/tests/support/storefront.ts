import { createServer } from "node:http";
import { listen } from "./listen";

// Rules of the kind that break a widget which is not isolated.
const CSS = `
  html { font-size: 40px }
  body { font: italic 18px serif; letter-spacing: 3px; text-transform: uppercase; color: #400; background: #fff }
  cartwright-chat, button, textarea, article { display: none !important }
  #slot { height: 600px }`;

/** A shop's own site on another origin, with the policy that docs/embedding.md asks for. The query becomes data attributes. */
export function startStorefront(cartwright: string): Promise<string> {
  const policy = [
    "default-src 'none'",
    "style-src 'self'",
    `script-src ${cartwright}`,
    `connect-src ${cartwright} ${cartwright.replace("http", "ws")}`,
    `img-src 'self' ${cartwright} data:`,
    "require-trusted-types-for 'script'",
    "trusted-types dompurify",
  ].join("; ");

  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://storefront");
    if (pathname === "/shop.css") return response.writeHead(200, { "content-type": "text/css" }).end(CSS);
    const attributes = [...searchParams].map(([name, value]) => `data-${name}="${value}"`).join(" ");
    response.writeHead(200, {
      "content-type": "text/html; charset=utf-8",
      "content-security-policy": policy,
    });
    response.end(`<!doctype html><html lang="en"><title>A shop</title>
      <meta name="viewport" content="width=device-width"><link rel="stylesheet" href="/shop.css">
      <main><h1>A shop</h1><div id="slot"></div></main>
      <script src="${cartwright}/widget.js" ${attributes} async></script>`);
  });
  return listen(server);
}
