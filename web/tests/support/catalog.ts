import assert from "node:assert/strict";
import { eventually, MARKUP } from "./browser";
import { ADMIN_KEY, type Server } from "./server";

// An import strips tags and decodes entities, so the second row tries to arrive as markup.
const ENCODED = MARKUP.replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const MARKUP_CSV = `id,title,brand,price,link,image_link,color
m1,Concert zither ${MARKUP},${MARKUP},20.00 USD,javascript:alert(3),javascript:alert(4),${MARKUP}
m2,Alpine harp zither ${ENCODED},Plain,30.00 USD, JaVaScRiPt:alert(6),,${ENCODED}
`;

export async function importCsv(server: Server, shop: string, csv: string): Promise<void> {
  const { id } = await server.api("POST", `/v1/admin/imports?shop=${shop}&filename=feed.csv`, ADMIN_KEY, csv);
  await eventually(async () => {
    const job = await server.api("GET", `/v1/admin/imports/${id}`, ADMIN_KEY);
    assert.equal(job.state, "done", job.error);
  });
}

export const ADDRESS = {
  name: "Ada Quill",
  line1: "1 Mill Lane",
  city: "Portland",
  postal_code: "97201",
  country: "US",
};
