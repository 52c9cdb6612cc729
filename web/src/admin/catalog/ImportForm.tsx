import { useState } from "preact/hooks";
import { ErrorNotice, Table } from "../../shared/Console";
import { useAction, useLoad } from "../../shared/useAsync";
import { ProductTable } from "../ProductTable";
import { correct, upload, type Column, type Corrections, type Import, type Preview } from "./imports";

interface Props {
  file: File;
  shops: string[];
  onStarted: (job: Import) => void;
  onCancel: () => void;
}

export function ImportForm({ file, shops, onStarted, onCancel }: Props) {
  const [reading, setReading] = useState({ shop: "", currency: "", encoding: "", decimal: "" });
  const [corrections, setCorrections] = useState<Corrections>({});
  const [replace, setReplace] = useState(false);
  const [force, setForce] = useState(false);
  const starting = useAction();
  const loaded = useLoad(
    async () => ({
      ...(await upload<Preview>(file, { ...reading, preview: true }, corrections)),
      reading,
      corrections,
    }),
    [file, reading, corrections],
  );
  const preview = loaded.data;
  const current = preview?.reading === reading && preview.corrections === corrections;

  // Uncontrolled, and read on change, so that the file is not sent again for each key pressed.
  const setting = (name: keyof typeof reading) => ({
    onChange: (event: Event) =>
      setReading({ ...reading, [name]: (event.target as HTMLInputElement).value.trim() }),
  });
  const start = () =>
    starting.run(async () => {
      onStarted(await upload<Import>(file, { ...reading, replace, force: replace && force }, corrections));
      scrollTo(0, 0);
    });

  return (
    <>
      <section class="box stack">
        <div class="row">
          <h2>{file.name}</h2>
          {preview && <span class="badge muted">{preview.format}</span>}
          {!current && !loaded.error && <span class="spinner" role="status" aria-label="Reading the file" />}
        </div>
        <div class="settings">
          <label>
            Shop
            <input list="shops" placeholder="default" {...setting("shop")} />
          </label>
          <label>
            Currency
            <input placeholder="From the file, or e.g. USD" maxlength={3} {...setting("currency")} />
          </label>
          <label>
            Encoding
            <input placeholder="Detect, or e.g. gbk" {...setting("encoding")} />
          </label>
          <label>
            Decimal mark
            <select {...setting("decimal")}>
              <option value="">Detect</option>
              <option value="point">Point: 1,299.50</option>
              <option value="comma">Comma: 1.299,50</option>
            </select>
          </label>
        </div>
        <datalist id="shops">
          {shops.map((shop) => (
            <option value={shop} />
          ))}
        </datalist>
        <ErrorNotice error={loaded.error ?? preview?.problem} />
      </section>
      {!!preview?.columns.length && (
        <Columns
          {...preview}
          onChoose={(column, field) => setCorrections(correct(corrections, preview.columns, column, field))}
        />
      )}
      {!!preview?.products.length && (
        <>
          <h2>The first products, as they will be imported</h2>
          <ProductTable label="Preview" products={preview.products} />
        </>
      )}
      <div class="import-bar box stack">
        <ErrorNotice error={starting.error} />
        <div class="row wrap">
          <div class="grow">
            <label class="check">
              <input type="checkbox" checked={replace} onChange={() => setReplace(!replace)} />
              Remove this shop's products that are not in the file
            </label>
            {replace && (
              <label class="check">
                <input type="checkbox" checked={force} onChange={() => setForce(!force)} />
                Even if that is more than half of them
              </label>
            )}
          </div>
          <button class="button" onClick={onCancel}>
            Cancel
          </button>
          <button
            class="button primary"
            disabled={!current || !!preview.problem || starting.busy}
            onClick={start}
          >
            {starting.busy ? "Uploading…" : "Import"}
          </button>
        </div>
      </div>
    </>
  );
}

function Columns({
  columns,
  fields,
  onChoose,
}: Preview & { onChoose: (column: Column, field: string) => void }) {
  return (
    <>
      <h2>Columns</h2>
      <Table label="Columns" columns={["In the file", "Example", "Read as"]}>
        {columns.map((column) => (
          <tr key={column.name} class="mapping">
            <th scope="row">{column.name}</th>
            <td class="muted">
              <span class="clamp">{column.sample}</span>
            </td>
            <td>
              <select
                aria-label={`Read ${column.name} as`}
                value={column.field ?? ""}
                onChange={(event) => onChoose(column, event.currentTarget.value)}
              >
                <option value="">Leave out</option>
                {[...new Set([...fields, column.field])].map(
                  (field) => field && <option value={field}>{field}</option>,
                )}
              </select>
            </td>
          </tr>
        ))}
      </Table>
    </>
  );
}
