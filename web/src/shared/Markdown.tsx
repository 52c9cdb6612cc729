import DOMPurify from "dompurify";
import { Marked } from "marked";
import { useLayoutEffect, useRef } from "preact/hooks";
import { NEW_TAB } from "./urls";

const escapeHtml = (text: string) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

// Raw HTML is read as text, and a picture as its description, so an answer can make no request.
const markdown = new Marked({
  breaks: true,
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    image: ({ text }) => escapeHtml(text),
    heading({ tokens }) {
      return `<h3>${this.parser.parseInline(tokens)}</h3>`;
    },
  },
});

const ALLOWED_TAGS = "a blockquote br code del em h3 hr li ol p pre strong table tbody td th thead tr ul";

function toFragment(text: string): DocumentFragment {
  const fragment =
    DOMPurify.sanitize(markdown.parse(text, { async: false }), {
      ALLOWED_TAGS: ALLOWED_TAGS.split(" "),
      ALLOWED_ATTR: ["href", "start"],
      ADD_URI_SAFE_ATTR: ["start"],
      ALLOWED_URI_REGEXP: /^https?:\/\//i,
      RETURN_DOM_FRAGMENT: true,
    }) ?? new DocumentFragment();
  for (const link of fragment.querySelectorAll("a")) {
    if (link.hasAttribute("href")) Object.assign(link, NEW_TAB);
    else link.replaceWith(...link.childNodes);
  }
  // These scroll sideways, which a keyboard can only do from focus.
  for (const wide of fragment.querySelectorAll<HTMLElement>("table, pre")) wide.tabIndex = 0;
  return fragment;
}

export function Markdown({ text }: { text: string }) {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => element.current?.replaceChildren(toFragment(text)), [text]);
  return <div class="markdown" ref={element} />;
}
