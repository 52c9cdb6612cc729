import { Trash2 } from "lucide";
import { useState } from "preact/hooks";
import { IconButton } from "../../shared/Icon";
import { useAction, useLoad } from "../../shared/useAsync";
import { api, knownToken, list } from "../state/shopper";
import { saved } from "../state/storage";
import { t } from "../text";
import { ListView } from "./ListView";
import { Problem } from "./Problem";

export function Preferences({ onErased }: { onErased: () => void }) {
  const preferences = useLoad(() => list<{ id: string; text: string; evidence: string }>("preferences"));
  const [confirming, setConfirming] = useState(false);
  const { error, run } = useAction();

  const forget = (id: string) => run(() => api("DELETE", `/v1/preferences/${id}`).then(preferences.reload));

  async function erase(): Promise<void> {
    await api("DELETE", "/v1/me");
    saved.guestToken.set(undefined);
    saved.draft.set(undefined);
    onErased();
  }

  return (
    <ListView title={t.preferences} empty={t.noPreferences} loaded={preferences}>
      {preferences.data?.map(({ id, text, evidence }) => (
        <div key={id} class="preference box row">
          <div class="grow">
            <p>{text}</p>
            <q class="muted">{evidence}</q>
          </div>
          <IconButton of={Trash2} label={`${t.remove}: ${text}`} onClick={() => forget(id)} />
        </div>
      ))}
      <Problem error={error} />
      {confirming && (
        <p class="notice bad" role="alert">
          {t.eraseWarning}
        </p>
      )}
      {knownToken() && (
        <div class="row">
          <button class="button" onClick={() => setConfirming(!confirming)}>
            {confirming ? t.keep : t.erase}
          </button>
          {confirming && (
            <button class="button" onClick={() => run(erase)}>
              <span class="bad">{t.erase}</span>
            </button>
          )}
        </div>
      )}
    </ListView>
  );
}
