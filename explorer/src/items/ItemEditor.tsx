import { GitCompare } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { hasStatus } from "../api/client";
import { keyHeader, keyOf, keyPaths, pathNames, type Container } from "../api/container";
import type { Item } from "../api/types";
import { charge, parseJson, pretty } from "../format";
import { useAction, useLoad } from "../hooks";
import { DeleteButton } from "../ui/Dialog";
import { Editor } from "../ui/Editor";
import { Await, Outcome } from "../ui/states";
import { useUnsaved } from "../unsaved";

interface Props {
  container: Container;
  /** With the item as it is now, or nothing once it is deleted. */
  changed: (item?: Item) => void;
}

const SYSTEM_PROPERTIES = ["_rid", "_self", "_etag", "_attachments", "_ts"];

const contentOf = (item: Item): string =>
  pretty(
    Object.fromEntries(Object.entries(item).filter(([name]) => !SYSTEM_PROPERTIES.includes(name))),
  );

function template(container: Container): unknown {
  type Tree = { [name: string]: Tree | string };
  const branch = (): Tree => Object.create(null);
  const item = Object.assign(branch(), { id: crypto.randomUUID() }) as Tree;
  for (const names of keyPaths(container.body).map(pathNames)) {
    const parent = names
      .slice(0, -1)
      .reduce(
        (at, name) => (typeof at[name] === "object" ? at[name] : (at[name] = branch())),
        item,
      );
    parent[names.at(-1)!] ??= "";
  }
  return item;
}

export function NewItem({ container, changed }: Props): VNode {
  const [blank] = useState(() => pretty(template(container)));
  const [text, setText] = useState(blank);
  useUnsaved(text !== blank);
  const action = useAction();
  const save = (): void =>
    action.run(async () => {
      const body = parseJson(text, "The item");
      const reply = await container.client.send<Item>("POST", [...container.path, "docs"], {
        body,
        headers: keyHeader(keyOf(container, body)),
      });
      changed(reply.body);
    });
  return (
    <>
      <div class="toolbar">
        <h2 class="spacer">New item</h2>
        <button class="primary" disabled={action.busy} onClick={save}>
          Save
        </button>
      </div>
      <Outcome of={action} />
      <Editor label="Item" language="json" value={text} set={setText} submit={save} />
    </>
  );
}

function Revision({ container, changed, first }: Props & { first: Item }): VNode {
  const [base, setBase] = useState(first);
  const [text, setText] = useState(contentOf(first));
  const [theirs, setTheirs] = useState<Item>();
  const unsaved = text !== contentOf(base);
  useUnsaved(unsaved);
  const action = useAction();
  const path = [...container.path, "docs", base.id];
  const key = keyHeader(keyOf(container, base));

  function adopt(item: Item): void {
    setBase(item);
    setText(contentOf(item));
    setTheirs(undefined);
  }

  const saveOver = (version: Item): void =>
    action.run(async () => {
      try {
        const reply = await container.client.send<Item>("PUT", path, {
          body: parseJson(text, "The item"),
          headers: { ...key, "if-match": version._etag },
        });
        adopt(reply.body);
        changed(reply.body);
        return `Saved, for ${charge(reply.charge)}.`;
      } catch (error) {
        if (!hasStatus(error, 412)) throw error;
        setTheirs((await container.client.send<Item>("GET", path, { headers: key })).body);
      }
    });

  async function remove(): Promise<void> {
    await container.client.send("DELETE", path, { headers: { ...key, "if-match": base._etag } });
    changed();
  }

  return (
    <>
      <div class="toolbar">
        <h2>{base.id}</h2>
        <small class="spacer" title={`etag ${base._etag}`}>
          {new Date(Number(base._ts) * 1000).toLocaleString()}
        </small>
        <DeleteButton kind="item" name={base.id} remove={remove} />
        <button
          class="primary"
          disabled={action.busy || !!theirs || !unsaved}
          onClick={() => saveOver(base)}
        >
          Save
        </button>
      </div>
      <Outcome of={action} />
      {theirs && (
        <div class="notice warn" role="alert">
          <GitCompare />
          <span>
            This item changed after you opened it. The stored lines are red, and yours are green.
          </span>
          <button onClick={() => adopt(theirs)}>Take theirs</button>
          <button onClick={() => saveOver(theirs)}>Overwrite</button>
        </div>
      )}
      <Editor
        label="Item"
        language="json"
        value={text}
        set={setText}
        submit={() => saveOver(base)}
        compareWith={theirs && contentOf(theirs)}
      />
    </>
  );
}

export function StoredItem({ address, ...props }: Props & { address: string }): VNode {
  const item = useLoad(async () => {
    const [id, ...key] = parseJson(address, "The item in this link") as unknown[];
    const { client, path } = props.container;
    return (
      await client.send<Item>("GET", [...path, "docs", String(id)], { headers: keyHeader(key) })
    ).body;
  }, [address]);
  return <Await on={item}>{(first) => <Revision first={first} {...props} />}</Await>;
}
