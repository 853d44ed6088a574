import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { keyPaths, type Container } from "../api/container";
import type { ContainerBody } from "../api/types";
import { parseJson, pretty } from "../format";
import { useAction } from "../hooks";
import { go } from "../route";
import { Card, Choice, Field, submitting } from "../ui/controls";
import { DeleteButton } from "../ui/Dialog";
import { Editor } from "../ui/Editor";
import { Outcome } from "../ui/states";
import { forgetUnsaved, useUnsaved } from "../unsaved";
import { Throughput } from "./Throughput";

interface Part {
  body: ContainerBody;
  save: (changes: Partial<ContainerBody>) => Promise<string>;
}

const EXPIRIES = { off: "Off", item: "Each item's ttl", all: "Default for all" };

function TimeToLive({ body, save }: Part): VNode {
  const ttl = body.defaultTtl ?? 0;
  const [expiry, setExpiry] = useState<keyof typeof EXPIRIES>(
    ttl > 0 ? "all" : ttl ? "item" : "off",
  );
  const [seconds, setSeconds] = useState(ttl > 0 ? String(ttl) : "");
  const action = useAction();
  const defaultTtl = { off: undefined, item: -1, all: Number(seconds) }[expiry];
  useUnsaved((defaultTtl ?? 0) !== ttl);
  return (
    <Card title="Time to live">
      <form onSubmit={submitting(() => action.run(() => save({ defaultTtl })))}>
        <Choice label="Expiry" options={EXPIRIES} value={expiry} set={setExpiry} />
        {expiry === "all" && (
          <Field
            label="Seconds"
            hint="Counted from an item's last write. Older items are deleted at once."
            type="number"
            min={1}
            required
            value={seconds}
            set={setSeconds}
          />
        )}
        <button class="primary" disabled={action.busy}>
          Save time to live
        </button>
      </form>
      <Outcome of={action} />
    </Card>
  );
}

function Indexing({ body, save }: Part): VNode {
  const [text, setText] = useState(pretty(body.indexingPolicy));
  const [saved, setSaved] = useState(text);
  useUnsaved(text !== saved);
  const action = useAction();
  const submit = (): void =>
    action.run(async () => {
      const done = await save({ indexingPolicy: parseJson(text, "The policy") });
      setSaved(text);
      return done;
    });
  return (
    <Card title="Indexing">
      <Editor label="Indexing policy" language="json" value={text} set={setText} submit={submit} />
      <button class="primary" disabled={action.busy} onClick={submit}>
        Save indexing policy
      </button>
      <Outcome of={action} />
    </Card>
  );
}

export function Settings({
  container,
  changed,
}: {
  container: Container;
  changed: () => void;
}): VNode {
  const { client, database, path, body } = container;
  const save: Part["save"] = async (changes) => {
    await client
      .send("PUT", path, { body: { ...body, ...changes }, headers: { "if-match": body._etag } })
      .finally(changed);
    return "Saved.";
  };
  const remove = async (): Promise<void> => {
    await client.send("DELETE", path);
    forgetUnsaved();
    go(client.account, database);
    changed();
  };
  return (
    <div class="scroll narrow">
      <Throughput
        client={client}
        owner={body}
        none="This container has no throughput of its own: it shares its database's, or the account is serverless."
      />
      <TimeToLive body={body} save={save} />
      <Indexing body={body} save={save} />
      <Card title="Fixed at creation">
        <dl>
          <dt>Partition key</dt>
          <dd>{keyPaths(body).join(" › ") || "None"}</dd>
          <dt>Unique keys</dt>
          <dd>
            {body.uniqueKeyPolicy?.uniqueKeys.map(({ paths }) => paths.join(", ")).join("; ") ||
              "None"}
          </dd>
        </dl>
        <DeleteButton kind="container" name={body.id} also="all its items" remove={remove} />
      </Card>
    </div>
  );
}
