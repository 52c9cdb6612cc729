import { useEffect, useRef, useState } from "preact/hooks";
import type { Confirmation, Order, OrderLine } from "../../shared/catalog";
import { formatAddress, formatOptions } from "../../shared/format";
import { ApiError, hasStatus } from "../../shared/http";
import { useAction, useLoad } from "../../shared/useAsync";
import { api } from "../state/shopper";
import { locale, money, optionName, t } from "../text";
import { AddressForm } from "./AddressForm";
import { Line, PayLink, Totals } from "./Bill";
import { Problem } from "./Problem";

/** How long after an order the shop's payment link is looked for, in ms between tries. */
const PAY_LINK_WAITS = [1000, 2000, 4000, 8000];

/** An order or a cancellation that waits for the shopper. Only the buttons here can approve it. */
export function ConfirmationCard({ snapshot }: { snapshot: Confirmation }) {
  const path = `/v1/confirmations/${snapshot.id}`;
  // The event shows the card as it was proposed; it may have been changed or decided since.
  const stored = useLoad(() => api<Confirmation>("GET", path), [snapshot]);
  const [changed, setChanged] = useState<Confirmation>();
  const [editing, setEditing] = useState(false);
  const { busy, error, run } = useAction();
  const heading = useRef<HTMLHeadingElement>(null);

  const card = changed ?? stored.data ?? snapshot;
  const { kind, state, address, needs = [] } = card;
  const pending = state === "pending";
  const editable = pending && kind === "order";
  const askAddress = editable && (editing || needs.includes("address"));

  function act(action: () => Promise<Confirmation>): void {
    void run(async () => {
      try {
        setChanged(await action());
      } catch (refusal) {
        if (hasStatus(refusal, 410)) return setChanged({ ...card, state: "expired" });
        const problem = refusal instanceof ApiError ? refusal.problem : {};
        if (problem.code === "already_decided") return setChanged(await api("GET", path));
        if (problem.confirmation) setChanged(problem.confirmation);
        throw refusal;
      }
    });
  }

  /** For actions whose own button goes away. */
  const keepFocus = () => heading.current?.focus({ preventScroll: true });

  const decide = (approve: boolean) =>
    act(async () => {
      keepFocus();
      const body = { approve, quote_hash: card.quote_hash };
      return (await api<{ confirmation: Confirmation }>("POST", path, body)).confirmation;
    });

  const titles = {
    pending: t.ask[kind],
    approved: t.approved[kind],
    declined: t.declined[kind],
    expired: t.expired,
  };
  return (
    <section class={`confirmation box stack ${state}`}>
      <div class="row">
        <h2 class="grow" tabindex={-1} ref={heading} aria-live="polite">
          {titles[state]}
        </h2>
        <span class="badge muted">{card.shop}</span>
      </div>
      {card.lines.map((line) => (
        <>
          <Line line={line} />
          {editable && !!line.choices?.length && (
            <VariantChoice
              line={line}
              onChoose={(id) => act(() => api("PATCH", path, { variants: { [line.product_id]: id } }))}
            />
          )}
          {editable && !line.stock_known && <p class="muted">{t.stockUnknown}</p>}
        </>
      ))}
      {askAddress && (
        <AddressForm
          address={address}
          busy={busy}
          onSave={(address) =>
            act(async () => {
              const quoted = await api<Confirmation>("PATCH", path, { address });
              setEditing(false);
              keepFocus();
              return quoted;
            })
          }
        />
      )}
      {address && !askAddress && (
        <div class="row">
          <p class="muted grow">
            <strong>{t.deliverTo}</strong> {formatAddress(address)}
          </p>
          {editable && (
            <button class="text-button" onClick={() => setEditing(true)}>
              {t.change}
            </button>
          )}
        </div>
      )}
      <Totals {...card} />
      <Problem error={error} />
      {pending && (
        <div class="row wrap">
          <button
            class="button primary"
            disabled={busy || askAddress || needs.length > 0}
            onClick={() => decide(true)}
          >
            {t.approve[kind]}
          </button>
          <button class="button" disabled={busy} onClick={() => decide(false)}>
            {t.decline[kind]}
          </button>
          <span class="muted">
            {t.validUntil(new Date(card.expires_at).toLocaleTimeString(locale, { timeStyle: "short" }))}
          </span>
        </div>
      )}
      {state === "approved" && card.order_id && (
        <Receipt orderId={card.order_id} awaitPayLink={!!changed && kind === "order"} />
      )}
    </section>
  );
}

function VariantChoice({ line, onChoose }: { line: OrderLine; onChoose: (id: string) => void }) {
  const names = Object.keys(line.choices?.[0]?.options ?? {})
    .map(optionName)
    .join(" / ");
  return (
    <label class="variant">
      {names || t.variant}
      <select value={line.variant ?? ""} onChange={(event) => onChoose(event.currentTarget.value)}>
        <option value="" disabled>
          {t.choose}
        </option>
        {line.choices?.map(({ id, options, price, in_stock }) => (
          <option value={id} disabled={in_stock === false}>
            {formatOptions(options) || id} · {in_stock === false ? t.outOfStock : money(price)}
          </option>
        ))}
      </select>
    </label>
  );
}

function Receipt({ orderId, awaitPayLink }: { orderId: string; awaitPayLink: boolean }) {
  const { data: order, reload } = useLoad(() => api<Order>("GET", `/v1/orders/${orderId}`));
  const tries = useRef(0);
  useEffect(() => {
    const wait = awaitPayLink && order && !order.checkout_url && PAY_LINK_WAITS[tries.current++];
    if (!wait) return;
    const timer = setTimeout(reload, wait);
    return () => clearTimeout(timer);
  }, [order]);

  return (
    <div class="row wrap">
      <code class="order-id muted grow">{orderId}</code>
      {order && <PayLink order={order} />}
    </div>
  );
}
