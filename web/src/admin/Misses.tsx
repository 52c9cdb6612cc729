import { Table } from "../shared/Console";
import { formatTime } from "../shared/format";
import { useLoad } from "../shared/useAsync";
import { admin } from "./api";
import { PageHead } from "./Page";

interface Miss {
  query: string;
  count: number;
  last_at: string;
}

export function Misses() {
  const loaded = useLoad(() => admin<{ misses: Miss[] }>("GET", "/misses"));
  const misses = loaded.data?.misses;
  return (
    <>
      <PageHead
        title="Not found"
        about="What shoppers asked for and the catalog did not have."
        loaded={loaded}
      />
      {misses?.length === 0 && <p class="empty box">Every search so far has found something.</p>}
      {!!misses?.length && (
        <Table label="Searches that found nothing" columns={["Search", "Last asked", "Times#"]}>
          {misses.map(({ query, count, last_at }) => (
            <tr>
              <td class="roomy">{query}</td>
              <td class="tight muted">{formatTime(last_at)}</td>
              <td class="number">{count.toLocaleString()}</td>
            </tr>
          ))}
        </Table>
      )}
    </>
  );
}
