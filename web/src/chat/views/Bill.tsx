import type { Bill, Charge, Order, OrderLine } from "../../shared/catalog";
import { formatOptions } from "../../shared/format";
import { Link } from "../../shared/Link";
import { Picture } from "../../shared/Picture";
import { safeUrl } from "../../shared/urls";
import { countryName, money, t } from "../text";

const formats = { money, country: (code: string) => countryName(code) ?? code };

export function Charges({ charges }: { charges: Charge[] }) {
  return (
    <>
      {charges.map((charge) => (
        <p class="amount">
          <span>{t.charges[charge.kind]}</span>
          <span>{charge.amount ? money(charge.amount) : t.unknown}</span>
          <span class="rule">{t.rule(charge, formats)}</span>
        </p>
      ))}
    </>
  );
}

export function Line({ line }: { line: OrderLine }) {
  return (
    <div class="line">
      <Picture url={line.image_url} />
      <div class="grow">
        <p class="title">{line.title}</p>
        <p class="muted">
          {[formatOptions(line.options), `${line.quantity} × ${money(line.unit_price)}`]
            .filter(Boolean)
            .join(" · ")}
        </p>
      </div>
      <span>{money(line.total)}</span>
    </div>
  );
}

export function Totals({ charges = [], total }: Bill) {
  return (
    <div class="totals">
      <Charges charges={charges} />
      <p class="amount total">
        <strong>{t.total}</strong>
        <strong>{money(total)}</strong>
        {charges.some((charge) => !charge.amount) && <span class="rule">{t.totalPartial}</span>}
      </p>
    </div>
  );
}

export function PayLink({ order }: { order: Order }) {
  if (order.status === "cancelled" || !safeUrl(order.checkout_url)) return null;
  return (
    <Link class="button primary" href={order.checkout_url}>
      {t.pay}
    </Link>
  );
}
