import { useState } from "preact/hooks";
import { Brand, ErrorNotice } from "../shared/Console";
import { hasStatus } from "../shared/http";
import { useAction } from "../shared/useAsync";
import { admin, adminKey } from "./api";

function explain(error: unknown): unknown {
  if (hasStatus(error, 401)) return "That is not the admin key.";
  if (hasStatus(error, 404)) return "This page is off. Set CARTWRIGHT_ADMIN_KEY and restart the server.";
  return error;
}

export function SignIn({ onSignedIn }: { onSignedIn: () => void }) {
  const [key, setKey] = useState("");
  const { busy, error, run } = useAction();

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    void run(async () => {
      await admin("GET", "/shops", undefined, key.trim());
      adminKey.set(key.trim());
      onSignedIn();
    });
  }

  return (
    <main class="sign-in">
      <form class="box stack" onSubmit={submit}>
        <Brand page="Operator" />
        <h1>Sign in</h1>
        <label>
          Admin key
          <input
            type="password"
            autocomplete="current-password"
            required
            value={key}
            onInput={(event) => setKey(event.currentTarget.value)}
          />
        </label>
        <ErrorNotice error={explain(error)} />
        <button class="button primary" disabled={busy}>
          Sign in
        </button>
        <p class="muted">
          The key is the server's <code>CARTWRIGHT_ADMIN_KEY</code>. It is kept until you close this tab.
        </p>
      </form>
    </main>
  );
}
