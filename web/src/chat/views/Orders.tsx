import type { Order } from "../../shared/catalog";
import { formatTime } from "../../shared/format";
import { useLoad } from "../../shared/useAsync";
import { conversation } from "../state/conversation";
import { list } from "../state/shopper";
import { locale, t } from "../text";
import { Line, PayLink, Totals } from "./Bill";
import { ListView } from "./ListView";

export function Orders({ onAsked }: { onAsked: () => void }) {
  const orders = useLoad(() => list<Order>("orders"));

  // Cancelling goes through the chat, which answers with a card to approve.
  async function askToCancel(order: Order): Promise<void> {
    if (conversation.running) await conversation.open();
    void conversation.send(t.cancelOrder(order.id));
    onAsked();
  }

  return (
    <ListView title={t.orders} empty={t.noOrders} loaded={orders}>
      {orders.data?.map((order) => (
        <section key={order.id} class="order box stack">
          <div class="row">
            <div class="grow">
              <h3>{order.shop}</h3>
              <p class="muted">{formatTime(order.created_at, locale)}</p>
            </div>
            <span class={`badge ${order.status === "cancelled" ? "muted" : "good"}`}>
              {t.status[order.status]}
            </span>
          </div>
          {order.lines.map((line) => (
            <Line line={line} />
          ))}
          <Totals {...order} />
          <div class="row wrap">
            <code class="order-id muted grow">{order.id}</code>
            {(order.status === "placed" || order.status === "confirmed") && (
              <button class="button" onClick={() => askToCancel(order)}>
                {t.approve.cancel}
              </button>
            )}
            <PayLink order={order} />
          </div>
        </section>
      ))}
    </ListView>
  );
}
