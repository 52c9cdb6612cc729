// Parts that the operator's page and the API reference share.
import type { ComponentChildren } from "preact";
import { serverUrl } from "./http";

export function Brand({ page }: { page: string }) {
  return (
    <div class="brand row">
      <img src={serverUrl("assets/icon.svg")} alt="" width={34} height={34} />
      <p>
        <strong>Cartwright</strong>
        <br />
        <span class="muted">{page}</span>
      </p>
    </div>
  );
}

export function ErrorNotice({ error }: { error: unknown }) {
  if (!error) return null;
  return (
    <p class="notice bad" role="alert">
      {error instanceof Error ? error.message : String(error)}
    </p>
  );
}

interface TableProps {
  label: string;
  /** A heading that ends in "#" is set to the right, over a column of numbers. */
  columns: string[];
  children: ComponentChildren;
}

export function Table({ label, columns, children }: TableProps) {
  return (
    <div class="box scroll-box" tabindex={0} role="group" aria-label={label}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th scope="col" class={column.endsWith("#") ? "number" : undefined}>
                {column.replace(/#$/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
