import type { Card, Landed, Offer } from "../../shared/catalog";
import { formatOptions } from "../../shared/format";
import { Link } from "../../shared/Link";
import { Picture } from "../../shared/Picture";
import { safeUrl } from "../../shared/urls";
import { countryName, locale, money, t } from "../text";
import { Charges } from "./Bill";
import { sendFrom } from "./Replies";

interface Props {
  card: Card;
  index: number;
  canOrder: boolean;
}

export function ProductCard({ card, index, canOrder }: Props) {
  const otherOffers = card.offers?.filter((offer) => offer.product_id !== card.id) ?? [];
  const variant = formatOptions(card.variants?.find(({ id }) => id === card.variant)?.options);
  return (
    <li class="card">
      <Picture url={card.image_url} />
      <span class="position" aria-hidden="true">
        {index + 1}
      </span>
      <p class="muted row">
        <span class="shop grow clip">{card.shop}</span>
        {card.rating !== undefined && (
          <span class="rating">
            <span class="spoken">{t.rated} </span>
            {card.rating.toFixed(1)}
            {!!card.rating_count && ` (${card.rating_count.toLocaleString(locale, { notation: "compact" })})`}
          </span>
        )}
      </p>
      <p class="title" title={card.title}>
        <Link href={card.url}>{card.title}</Link>
      </p>
      <Price card={card} />
      {variant && <p class="muted">{variant}</p>}
      {card.reason && <p class="reason muted">{card.reason}</p>}
      {card.landed && <LandedPrice {...card.landed} />}
      {otherOffers.length > 0 && <Offers offers={otherOffers} />}
      <Actions card={card} index={index} canOrder={canOrder} />
    </li>
  );
}

export function Actions({ card, index, canOrder }: Props) {
  return (
    <div class="actions row">
      {safeUrl(card.url) && (
        <Link class="button grow" href={card.url}>
          {t.view}
        </Link>
      )}
      {canOrder && card.orderable && (
        <button
          class="button primary grow"
          aria-label={`${t.order}: ${card.title}`}
          onClick={(event) => sendFrom(event.currentTarget, t.orderNth(index))}
        >
          {t.order}
        </button>
      )}
    </div>
  );
}

export function Price({ card }: { card: Card }) {
  const { price, list_price, approx_price } = card;
  // A price of zero is a price that the catalog does not know.
  const amount = price.amount_minor ? money(price) : t.unknown;
  return (
    <p class="price">
      <strong>{card.price_from ? t.from(amount) : amount}</strong>
      {list_price && list_price.amount_minor > price.amount_minor && (
        <s class="muted">
          <span class="spoken">{t.was} </span>
          {money(list_price)}
        </s>
      )}
      {approx_price && <span class="muted">≈ {money(approx_price)}</span>}
      {card.in_stock === false && <span class="badge bad">{t.outOfStock}</span>}
    </p>
  );
}

export const deliveredText = ({ total }: Landed): string =>
  total ? t.delivered(money(total)) : t.deliveredUnknown;

function LandedPrice(landed: Landed) {
  return (
    <details class="landed">
      <summary>{deliveredText(landed)}</summary>
      <Charges charges={landed.lines} />
      <p class="rule">
        {t.estimateFor(countryName(landed.ship_to) ?? landed.ship_to)}{" "}
        {landed.rate_date && t.ratesOf(landed.rate_date)}
      </p>
    </details>
  );
}

function Offers({ offers }: { offers: Offer[] }) {
  return (
    <details class="offers">
      <summary>{t.otherOffers(offers.length)}</summary>
      {offers.map((offer) => (
        <p class="amount">
          <Link href={offer.url}>{offer.shop}</Link>
          <span>{money(offer.price)}</span>
          <span class="rule">
            {offer.in_stock === false ? t.outOfStock : offer.landed && deliveredText(offer.landed)}
          </span>
        </p>
      ))}
    </details>
  );
}
