import { ArrowLeft, Menu, ShoppingBag, SquarePen } from "lucide";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon, IconButton } from "../../shared/Icon";
import { isTouchScreen } from "../device";
import { conversation } from "../state/conversation";
import type { Site } from "../state/site";
import { t } from "../text";
import { Composer } from "./Composer";
import { Orders } from "./Orders";
import { Preferences } from "./Preferences";
import { Sidebar, type View } from "./Sidebar";
import { Thread } from "./Thread";

interface Props {
  name: string;
  site?: Site;
  role: "dialog" | "main" | "region";
  onLanguage: () => void;
  /** Extra buttons for the header. */
  children: ComponentChildren;
}

export function Panel({ name, site, role, onLanguage, children }: Props) {
  const [view, setView] = useState<View>("chat");
  const [menuOpen, setMenuOpen] = useState(false);
  const content = useRef<HTMLDivElement>(null);
  const [moves, setMoves] = useState(0);
  const atChat = view === "chat" && !menuOpen;

  function go(next: View): void {
    setView(next);
    setMenuOpen(false);
    setMoves(moves + 1);
  }

  function openThread(id?: string): void {
    void conversation.open(id);
    go("chat");
  }

  // The button that was pressed may now be hidden, so focus follows to what it opened.
  useLayoutEffect(() => {
    const field = isTouchScreen() ? null : content.current?.querySelector("textarea");
    if (moves) (field ?? content.current)?.focus();
  }, [moves]);

  return (
    <div class="panel" role={role} aria-label={name} data-menu={menuOpen}>
      <div class="header row">
        <IconButton
          of={atChat ? Menu : ArrowLeft}
          class="narrow-only"
          label={atChat ? t.menu : t.back}
          onClick={() => (atChat ? setMenuOpen(true) : go("chat"))}
        />
        <span class="mark primary">
          <Icon of={ShoppingBag} />
        </span>
        <strong class="grow clip" role="heading" aria-level={role === "main" ? 1 : 2}>
          {name}
        </strong>
        <IconButton of={SquarePen} class="narrow-only" label={t.newChat} onClick={() => openThread()} />
        {children}
      </div>
      <Sidebar view={view} onView={go} onThread={openThread} onLanguage={onLanguage} />
      <div class="content" tabindex={-1} ref={content}>
        {view === "orders" && <Orders onAsked={() => go("chat")} />}
        {view === "preferences" && <Preferences onErased={() => openThread()} />}
        {view === "chat" && <Thread key={conversation.visit} site={site} />}
        {view === "chat" && <Composer site={site} />}
      </div>
      <p class="spoken" aria-live="polite">
        {conversation.state.news}
      </p>
    </div>
  );
}
