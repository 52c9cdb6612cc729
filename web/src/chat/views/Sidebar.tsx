import { Heart, Languages, Package, SquarePen, Trash2, type IconNode } from "lucide";
import { Icon, IconButton } from "../../shared/Icon";
import { useAction, useLoad } from "../../shared/useAsync";
import { conversation } from "../state/conversation";
import { api, list } from "../state/shopper";
import { t } from "../text";
import { Problem } from "./Problem";

export type View = "chat" | "orders" | "preferences";

interface Props {
  view: View;
  onView: (view: View) => void;
  onThread: (id?: string) => void;
  onLanguage: () => void;
}

export function Sidebar({ view, onView, onThread, onLanguage }: Props) {
  const { threadId } = conversation.state;
  const threads = useLoad(
    () => list<{ id: string; title: string }>("threads"),
    [threadId, conversation.visit],
  );
  const deletion = useAction();

  async function remove(id: string): Promise<void> {
    await api("DELETE", `/v1/threads/${id}`);
    if (id === threadId) await conversation.open();
    threads.reload();
  }

  const item = (icon: IconNode, label: string, onClick: () => void, current?: boolean) => (
    <button class="nav-item" aria-current={current} onClick={onClick}>
      <Icon of={icon} />
      {label}
    </button>
  );

  return (
    <nav class="sidebar" aria-label={t.menu}>
      {item(SquarePen, t.newChat, () => onThread())}
      {item(Package, t.orders, () => onView("orders"), view === "orders")}
      {item(Heart, t.preferences, () => onView("preferences"), view === "preferences")}
      <h2 class="muted">{t.threads}</h2>
      <Problem error={deletion.error} />
      <ul class="threads grow">
        {threads.data?.length === 0 && <li class="muted no-threads">{t.noThreads}</li>}
        {threads.data?.map(({ id, title }) => (
          <li key={id} class="row">
            <button
              class="nav-item grow"
              aria-current={view === "chat" && id === threadId}
              onClick={() => (id === threadId ? onView("chat") : onThread(id))}
            >
              <span class="clip">{title}</span>
            </button>
            <IconButton
              of={Trash2}
              label={`${t.remove}: ${title}`}
              onClick={() => deletion.run(() => remove(id))}
            />
          </li>
        ))}
      </ul>
      {item(Languages, t.otherLanguage, onLanguage)}
    </nav>
  );
}
