import type { ComponentChildren } from "preact";
import { NEW_TAB, safeUrl } from "./urls";

/** A link to an address from a catalog or the web. With no safe address, only its text shows. */
export function Link(props: { href?: string; class?: string; children: ComponentChildren }) {
  const href = safeUrl(props.href);
  return href ? <a {...props} {...NEW_TAB} href={href} /> : <span>{props.children}</span>;
}
