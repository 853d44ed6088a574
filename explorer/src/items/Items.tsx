import { Braces, Plus, SearchX, Upload as UploadIcon } from "lucide-preact";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { keyOf, keyPaths, type Container } from "../api/container";
import { Query } from "../api/query";
import type { Item } from "../api/types";
import { isObject, keyText } from "../format";
import { moveFocus, useLoad } from "../hooks";
import { recalled, remember } from "../route";
import { Pager, submitting } from "../ui/controls";
import { Await, Empty } from "../ui/states";
import { mayDiscard } from "../unsaved";
import { NewItem, StoredItem } from "./ItemEditor";
import { Upload } from "./Upload";

const NEW = "new";

function queryOf(filter: string): string {
  const whole = /^\s*($|(where|order\s+by)\b)/i.test(filter);
  return `SELECT * FROM c ${whole ? "" : "WHERE "}${filter}`;
}

export function Items({ container }: { container: Container }): VNode {
  const [typed, setTyped] = useState(recalled("filter"));
  const [listing, setListing] = useState({ filter: typed });
  const [index, setIndex] = useState(0);
  // NEW, or the JSON of [id, ...key].
  const [chosen, setChosen] = useState(recalled("item"));
  const [uploading, setUploading] = useState(false);
  const query = useMemo(() => new Query<Item>(container, queryOf(listing.filter)), [listing]);
  const page = useLoad(() => query.page(index), [query, index]);

  const addressOf = (item: Item): string => JSON.stringify([item.id, ...keyOf(container, item)]);
  const choose = (address: string): void => (setChosen(address), remember("item", address));
  const open = (address: string): void => {
    if (address !== chosen && mayDiscard()) choose(address);
  };
  const refresh = (): void => setListing((old) => ({ ...old }));
  const changed = (item?: Item): void => (choose(item ? addressOf(item) : ""), refresh());
  const apply = (): void => (setListing({ filter: typed }), setIndex(0), remember("filter", typed));

  return (
    <div class="pane">
      <form class="toolbar" onSubmit={submitting(apply)}>
        <code class="muted">SELECT * FROM c</code>
        <input
          class="spacer code"
          aria-label="Filter"
          placeholder='WHERE c.id = "1"'
          spellcheck={false}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <button>Apply</button>
        <button type="button" onClick={() => setUploading(true)}>
          <UploadIcon />
          Upload
        </button>
        <button type="button" class="primary" onClick={() => open(NEW)}>
          <Plus />
          New item
        </button>
      </form>
      <div class="split">
        <div class="pane">
          <Await on={{ ...page, reload: refresh }}>
            {(shown) =>
              !shown.rows.length && !index ? (
                listing.filter ? (
                  <Empty icon={SearchX} title="No item matches" />
                ) : (
                  <Empty icon={Braces} title="No items yet">
                    <p>Add one, or upload a file.</p>
                  </Empty>
                )
              ) : (
                <>
                  <div class="entry heading">
                    <span>id</span>
                    <span>{keyPaths(container.body).join(" › ")}</span>
                  </div>
                  <div class="list" role="group" aria-label="Items" onKeyDown={moveFocus}>
                    {shown.rows.filter(isObject).map((item, row) => (
                      <button
                        key={item._rid}
                        class="entry"
                        tabIndex={row ? -1 : 0}
                        aria-current={addressOf(item) === chosen}
                        onClick={() => open(addressOf(item))}
                      >
                        <span>{item.id}</span>
                        <span>{keyText(keyOf(container, item))}</span>
                      </button>
                    ))}
                  </div>
                  <Pager page={shown} busy={false} turn={setIndex} />
                </>
              )
            }
          </Await>
        </div>
        <div class="pane">
          {chosen === NEW ? (
            <NewItem container={container} changed={changed} />
          ) : chosen ? (
            <StoredItem key={chosen} container={container} address={chosen} changed={changed} />
          ) : (
            <p class="empty">Choose an item to read or edit it.</p>
          )}
        </div>
      </div>
      {uploading && (
        <Upload container={container} changed={refresh} close={() => setUploading(false)} />
      )}
    </div>
  );
}
