import { MessageCircle, X } from "lucide";
import { useEffect, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import { request } from "../../shared/http";
import { IconButton } from "../../shared/Icon";
import { useInterval, useLoad } from "../../shared/useAsync";
import { accentStyle } from "../colour";
import { isTouchScreen } from "../device";
import { options, script } from "../options";
import { conversation } from "../state/conversation";
import type { Site } from "../state/site";
import { customer, saved } from "../state/storage";
import { language, switchLanguage, t } from "../text";
import { Panel } from "./Panel";

const SITE_RETRY_MS = 5000;

export function App({ layout }: { layout: "page" | "inline" | "floating" }) {
  const floating = layout === "floating";
  const [open, setOpen] = useState(!floating || !!saved.open.get());
  const [, redraw] = useReducer<number, unknown>((count) => count + 1, 0);
  const root = useRef<HTMLDivElement>(null);
  const focusNext = useRef<string>(undefined);
  const site = useLoad(
    () => request<Site>("GET", "/v1/site", undefined, { "accept-language": language }),
    [language],
  );
  const name = options.name ?? site.data?.name ?? t.name;
  const colour = options.color ?? site.data?.color;
  useInterval(site.reload, SITE_RETRY_MS, open && !!site.error);

  function toggle(opening: boolean): void {
    if (!floating) return;
    focusNext.current = !opening ? ".launcher" : isTouchScreen() ? ".content" : "textarea";
    saved.open.set(opening);
    setOpen(opening);
  }

  useLayoutEffect(() => {
    conversation.onChange = () => redraw(0);
    new MutationObserver(redraw).observe(script, { attributes: true });
    Object.assign(window, { Cartwright: { open: () => toggle(true), close: () => toggle(false) } });
  }, []);

  // A closed widget costs the server nothing but its settings.
  const restoredFor = useRef<string>(undefined);
  useLayoutEffect(() => {
    if (!open || restoredFor.current === customer()) return;
    restoredFor.current = customer();
    void conversation.restore();
  });

  useLayoutEffect(() => {
    if (focusNext.current) root.current?.querySelector<HTMLElement>(focusNext.current)?.focus();
  }, [open]);

  useEffect(() => {
    if (layout !== "page") return;
    document.title = name;
    document.documentElement.lang = language;
  }, [name, language]);

  // Waiting for the settings avoids a flash of the wrong name and colour.
  if (!site.data && !site.error) return null;
  return (
    <div
      ref={root}
      class={`theme ${layout}`}
      lang={language}
      data-theme={options.theme}
      data-position={options.position}
      style={accentStyle(colour)}
      onKeyDown={(event) => event.key === "Escape" && !event.isComposing && toggle(false)}
    >
      {open && (
        <Panel
          key={customer()}
          name={name}
          site={site.data}
          role={floating ? "dialog" : layout === "page" ? "main" : "region"}
          onLanguage={() => redraw(switchLanguage())}
        >
          {floating && <IconButton of={X} label={t.closeChat} onClick={() => toggle(false)} />}
        </Panel>
      )}
      {!open && (
        <IconButton
          of={MessageCircle}
          class="launcher primary"
          label={t.openChat}
          onClick={() => toggle(true)}
        />
      )}
    </div>
  );
}
