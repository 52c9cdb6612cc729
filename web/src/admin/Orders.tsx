import { useState } from "preact/hooks";
import type { Order, OrderStatus } from "../shared/catalog";
import { ErrorNotice, Table } from "../shared/Console";
import { formatAddress, formatMoney, formatOptions, formatTime } from "../shared/format";
import { Link } from "../shared/Link";
import { useAction, useLoad } from "../shared/useAsync";
import { admin, words } from "./api";
import { PageHead } from "./Page";

const STATUSES: OrderStatus[] = ["placed", "confirmed", "shipped", "delivered", "cancelled"];
const SHOWN = 100;

export function Orders() {
  const loaded = useLoad(() => admin<{ orders: Order[] }>("GET", `/orders?limit=${SHOWN}`));
  const orders = loaded.data?.orders;
  return (
    <>
      <PageHead
        title="Orders"
        about={`The latest ${SHOWN} that shoppers approved in the chat.`}
        loaded={loaded}
      />
      {orders?.length === 0 && <p class="empty box">No orders yet.</p>}
      {!!orders?.length && (
        <Table label="Orders" columns={["Order", "Items", "Deliver to", "Total#", "Status"]}>
          {orders.map((order) => (
            <OrderRow key={order.id} order={order} onChanged={loaded.reload} />
          ))}
        </Table>
      )}
    </>
  );
}

function OrderRow({ order, onChanged }: { order: Order; onChanged: () => void }) {
  // Saved by a button, because arrow keys on a select would otherwise ship or cancel an order.
  const [chosen, setChosen] = useState<string>();
  const { busy, error, run } = useAction();
  const status = chosen ?? order.status;
  const save = () => run(() => admin("PATCH", `/orders/${order.id}`, { status }).then(onChanged));

  return (
    <tr>
      <td class="tight">
        <p>{order.shop}</p>
        <p class="muted">{formatTime(order.created_at)}</p>
        <code class="muted">{order.id}</code>
      </td>
      <td class="roomy">
        {order.lines.map((line) => (
          <p>
            {line.quantity} × {line.title} <span class="muted">{formatOptions(line.options)}</span>
          </p>
        ))}
        {order.checkout_url && <Link href={order.checkout_url}>Payment link</Link>}
      </td>
      <td class="roomy muted">{order.address && formatAddress(order.address)}</td>
      <td class="number">{formatMoney(order.total)}</td>
      <td>
        <div class="stack status">
          <select
            aria-label={`Status of ${order.id}`}
            value={status}
            onChange={(e) => setChosen(e.currentTarget.value)}
          >
            {STATUSES.map((name) => (
              <option value={name}>{words(name)}</option>
            ))}
          </select>
          {status !== order.status && (
            <>
              <button class="button primary" disabled={busy} onClick={save}>
                Save
              </button>
              <ErrorNotice error={error} />
            </>
          )}
        </div>
      </td>
    </tr>
  );
}
