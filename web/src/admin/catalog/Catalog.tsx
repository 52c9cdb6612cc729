import { FileUp } from "lucide";
import { useState } from "preact/hooks";
import { Table } from "../../shared/Console";
import { Icon } from "../../shared/Icon";
import { useLoad } from "../../shared/useAsync";
import { admin } from "../api";
import { PageHead } from "../Page";
import { ImportForm } from "./ImportForm";
import { ImportProgress } from "./ImportProgress";
import type { Import } from "./imports";

interface Shop {
  name: string;
  products: number;
  takes_orders: boolean;
}

export function Catalog() {
  const loaded = useLoad(() => admin<{ shops: Shop[] }>("GET", "/shops"));
  const [file, setFile] = useState<File>();
  const [job, setJob] = useState<Import>();
  const shops = loaded.data?.shops ?? [];

  function choose(chosen?: File): void {
    setJob(undefined);
    setFile(chosen);
  }

  function ended(last: Import): void {
    // After a failure the form stays as it was, to be corrected and sent again.
    if (last.state === "done") setFile(undefined);
    setJob(last);
    loaded.reload();
  }

  return (
    <>
      <PageHead
        title="Catalog"
        about="Nothing changes until you have seen the preview and pressed Import."
        loaded={loaded}
      />
      {job && <ImportProgress key={job.id} started={job} onEnded={ended} />}
      {file ? (
        <div class="stack import" hidden={job?.state === "running"}>
          <ImportForm
            file={file}
            shops={shops.map(({ name }) => name)}
            onStarted={setJob}
            onCancel={() => choose()}
          />
        </div>
      ) : (
        <label class="drop box">
          <Icon of={FileUp} />
          <strong>Choose a catalog file, or drop it here</strong>
          <span class="muted">Your shop's product export or feed, as it is</span>
          <input type="file" onChange={(event) => choose(event.currentTarget.files?.[0])} />
        </label>
      )}
      {!file && shops.length > 0 && (
        <Table label="Shops" columns={["Shop", "Orders in the chat", "Products#"]}>
          {shops.map(({ name, products, takes_orders }) => (
            <tr>
              <td>{name}</td>
              <td>
                <span class={`badge ${takes_orders ? "good" : "muted"}`}>{takes_orders ? "On" : "Off"}</span>
              </td>
              <td class="number">{products.toLocaleString()}</td>
            </tr>
          ))}
        </Table>
      )}
    </>
  );
}
