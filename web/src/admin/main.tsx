import {
  BookOpen,
  ChartColumn,
  FileUp,
  LogOut,
  MessageCircle,
  MessagesSquare,
  Package,
  SearchX,
} from "lucide";
import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Brand } from "../shared/Console";
import { serverUrl } from "../shared/http";
import { Icon } from "../shared/Icon";
import { adminKey } from "./api";
import { Catalog } from "./catalog/Catalog";
import { Misses } from "./Misses";
import { Orders } from "./Orders";
import { Overview } from "./Overview";
import { SignIn } from "./SignIn";
import { Trace } from "./Trace";
import { Turns } from "./Turns";
import "./admin.css";

const PAGES = [
  { path: "overview", title: "Overview", icon: ChartColumn, View: Overview },
  { path: "catalog", title: "Catalog", icon: FileUp, View: Catalog },
  { path: "turns", title: "Turns", icon: MessagesSquare, View: Turns },
  { path: "misses", title: "Not found", icon: SearchX, View: Misses },
  { path: "orders", title: "Orders", icon: Package, View: Orders },
] as const;

function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return hash.slice(1).split("/");
}

function Admin() {
  const [signedIn, setSignedIn] = useState(!!adminKey.get());
  const [path, taskId] = useRoute();
  const page = PAGES.find((known) => known.path === path) ?? PAGES[0];

  function signOut(): void {
    adminKey.clear();
    setSignedIn(false);
  }

  if (!signedIn) return <SignIn onSignedIn={() => setSignedIn(true)} />;
  return (
    <div class="console">
      <nav class="menu">
        <Brand page="Operator" />
        {PAGES.map((link) => (
          <a class="nav-item" href={`#${link.path}`} aria-current={link === page}>
            <Icon of={link.icon} />
            {link.title}
          </a>
        ))}
        <span class="grow" />
        <a class="nav-item" href={serverUrl("/")}>
          <Icon of={MessageCircle} />
          Chat
        </a>
        <a class="nav-item" href={serverUrl("/docs")}>
          <Icon of={BookOpen} />
          API reference
        </a>
        <button class="nav-item" onClick={signOut}>
          <Icon of={LogOut} />
          Sign out
        </button>
      </nav>
      <main class="stack">
        {path === "turns" && taskId ? <Trace key={taskId} taskId={taskId} /> : <page.View />}
      </main>
    </div>
  );
}

document.body.className = "theme";
render(<Admin />, document.body.appendChild(document.createElement("div")));
