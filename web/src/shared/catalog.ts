// Products and orders as the API sends them. /openapi.json is the full reference.

export interface Money {
  amount_minor: number;
  currency: string;
}

export interface Variant {
  id: string;
  options: Record<string, string>;
  price: Money;
  in_stock?: boolean;
}

export interface Product {
  id: string;
  shop: string;
  source_id: string;
  title: string;
  price: Money;
  list_price?: Money;
  price_from?: boolean;
  in_stock?: boolean;
  brand?: string;
  category?: string;
  url?: string;
  image_url?: string;
  rating?: number;
  rating_count?: number;
  variants?: Variant[];
}

/** One line of a landed price or a quote. Without an amount it is unknown, not free. */
export interface Charge {
  kind: "goods" | "shipping" | "duty" | "tax";
  amount?: Money;
  /** `basis`, in English. */
  rule: string;
  basis?: Basis;
}

export type Basis =
  | { type: "shop_price" | "no_address" | "no_tax" }
  | { type: "no_rule" | "flat_rate"; country: string }
  | { type: "free_from"; country: string; limit: Money }
  | { type: "duty_free_under"; limit: Money }
  | { type: "share_of_goods" | "share_of_all"; percent: string };

export interface Landed {
  ship_to: string;
  lines: Charge[];
  total?: Money;
  rate_date?: string;
}

export interface Offer {
  product_id: string;
  shop: string;
  price: Money;
  in_stock?: boolean;
  url?: string;
  landed?: Landed;
}

export interface Card extends Product {
  reason?: string;
  orderable: boolean;
  variant?: string;
  approx_price?: Money;
  offers?: Offer[];
  landed?: Landed;
}

export interface Address {
  name: string;
  line1: string;
  line2?: string;
  city: string;
  region?: string;
  postal_code?: string;
  country: string;
}

export interface OrderLine {
  product_id: string;
  title: string;
  image_url?: string;
  quantity: number;
  variant?: string;
  options?: Record<string, string>;
  unit_price: Money;
  total: Money;
  stock_known: boolean;
  choices?: Variant[];
}

export interface Bill {
  shop: string;
  lines: OrderLine[];
  charges?: Charge[];
  total: Money;
  address?: Address;
}

export interface Confirmation extends Bill {
  id: string;
  kind: "order" | "cancel";
  state: "pending" | "approved" | "declined" | "expired";
  needs?: ("address" | "variant")[];
  quote_hash: string;
  expires_at: string;
  order_id?: string;
}

export type OrderStatus = "placed" | "confirmed" | "shipped" | "delivered" | "cancelled";

export interface Order extends Bill {
  id: string;
  status: OrderStatus;
  checkout_url?: string;
  created_at: string;
}
