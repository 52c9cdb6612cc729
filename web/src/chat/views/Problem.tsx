import { errorText, t } from "../text";

export function Problem({ error, onRetry }: { error: unknown; onRetry?: () => void }) {
  if (!error) return null;
  return (
    <p class="notice bad row" role="alert">
      <span class="grow">{errorText(error)}</span>
      {onRetry && (
        <button class="text-button" onClick={onRetry}>
          {t.retry}
        </button>
      )}
    </p>
  );
}

export function Loading() {
  return <span class="spinner loading" role="status" aria-label={t.loading} />;
}
