import type { Comparison } from "../../shared/events";
import { Link } from "../../shared/Link";
import { Picture } from "../../shared/Picture";
import { optionName, t } from "../text";
import { Actions, deliveredText, Price } from "./ProductCard";

export function ComparisonTable({ items, rows, canOrder }: Comparison & { canOrder: boolean }) {
  return (
    <div class="comparison box scroll-box" tabindex={0} role="group" aria-label={t.comparison}>
      <table>
        <thead>
          <tr>
            <td />
            {items.map((card) => (
              <th scope="col">
                <Picture url={card.image_url} />
                <p class="title">
                  <Link href={card.url}>{card.title}</Link>
                </p>
                <p class="muted">{card.shop}</p>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr>
            <th scope="row">{t.price}</th>
            {items.map((card, index) => (
              <td>
                <Price card={card} />
                {card.landed && <p class="muted">{deliveredText(card.landed)}</p>}
                <Actions card={card} index={index} canOrder={canOrder} />
              </td>
            ))}
          </tr>
          {rows.map(({ name, values, differs }) => (
            <tr class={differs ? "differs" : undefined}>
              <th scope="row">{optionName(name)}</th>
              {values.map((value) => (
                <td>{value ?? "–"}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
