// The entry point of widget.js. The page at / is this same script with data-layout="page".
import { render } from "preact";
import { options } from "./options";
import { App } from "./views/App";

/** The minified styles, put in by the build. */
declare const CHAT_CSS: string;

const HOST_TAG = "cartwright-chat";

function mount(): void {
  if (document.querySelector(HOST_TAG)) return;
  const target = options.target ? document.querySelector(options.target) : null;
  const host = document.createElement(HOST_TAG);
  const shadow = host.attachShadow({ mode: "open" });

  // Unlike a style element, a constructed sheet needs nothing from the page's style-src.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(CHAT_CSS);
  shadow.adoptedStyleSheets = [sheet];

  // Typing in the chat must not set off the page's keyboard shortcuts.
  for (const type of ["keydown", "keyup", "keypress"])
    shadow.addEventListener(type, (e) => e.stopPropagation());

  (target ?? document.body).append(host);
  render(<App layout={target ? "inline" : options.layout === "page" ? "page" : "floating"} />, shadow);
}

if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", mount);
else mount();
