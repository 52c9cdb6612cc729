import type { Product } from "../shared/catalog";
import { Table } from "../shared/Console";
import { formatMoney } from "../shared/format";
import { Link } from "../shared/Link";
import { Picture } from "../shared/Picture";

export function ProductTable({ label, products }: { label: string; products: Product[] }) {
  return (
    <Table label={label} columns={["Product", "Brand", "Category", "Stock", "Variants#", "Price#"]}>
      {products.map((product) => (
        <tr>
          <td class="roomy">
            <div class="row">
              <Picture url={product.image_url} />
              <div>
                <Link href={product.url}>{product.title}</Link>
                <p class="muted">{product.source_id}</p>
              </div>
            </div>
          </td>
          <td>{product.brand ?? "–"}</td>
          <td>{product.category ?? "–"}</td>
          <td class="tight">
            {product.in_stock === undefined ? "–" : product.in_stock ? "In stock" : "Sold out"}
          </td>
          <td class="number">{product.variants?.length ?? 1}</td>
          <td class="number">
            {product.price_from && "from "}
            {formatMoney(product.price)}
          </td>
        </tr>
      ))}
    </Table>
  );
}
