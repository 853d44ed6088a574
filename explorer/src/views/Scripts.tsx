import { FileCode, Play, Plus } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { keyHeader, type Container } from "../api/container";
import type { Resource } from "../api/types";
import { charge, parseJson, pretty } from "../format";
import { moveFocus, useAction, useLoad, type Action } from "../hooks";
import { recalled, remember } from "../route";
import { Choice, Field, submitting } from "../ui/controls";
import { DeleteButton } from "../ui/Dialog";
import { Editor } from "../ui/Editor";
import { Await, Empty, Outcome, Problem } from "../ui/states";
import { mayDiscard, useUnsaved } from "../unsaved";

interface Script extends Resource {
  body: string;
  triggerType?: string;
  triggerOperation?: string;
}

const KINDS = {
  sprocs: {
    noun: "stored procedure",
    field: "StoredProcedures",
    start: 'function greet(name) {\n  getContext().getResponse().setBody("Hello, " + name);\n}\n',
  },
  triggers: {
    noun: "trigger",
    field: "Triggers",
    start:
      "function stamp() {\n  const request = getContext().getRequest();\n  request.setBody({ ...request.getBody(), stamped: true });\n}\n",
  },
  udfs: {
    noun: "function",
    field: "UserDefinedFunctions",
    start: "function twice(value) {\n  return value * 2;\n}\n",
  },
};
type Kind = keyof typeof KINDS;

const named = (...names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, name]));

function Runner({
  container,
  id,
  unsaved,
}: {
  container: Container;
  id: string;
  unsaved: boolean;
}): VNode {
  const [key, setKey] = useState("");
  const [parameters, setParameters] = useState("");
  const action = useAction();
  const run = async (): Promise<string> => {
    const reply = await container.client.send("POST", [...container.path, "sprocs", id], {
      body: parseJson(`[${parameters}]`, "The list of arguments"),
      headers: {
        ...keyHeader(parseJson(`[${key}]`, "The key (put text in double quotes)") as unknown[]),
        "x-ms-documentdb-script-enable-logging": "true",
      },
    });
    const log = decodeURIComponent(reply.headers.get("x-ms-documentdb-script-log-results") ?? "");
    return [pretty(reply.body), log && `Log: ${log}`, charge(reply.charge)]
      .filter(Boolean)
      .join("\n\n");
  };
  return (
    <form class="runner" onSubmit={submitting(() => action.run(run))}>
      <div class="row">
        <Field label="Partition key value" placeholder='"Maths"' value={key} set={setKey} />
        <Field
          label="Arguments"
          placeholder='"text", 2, {"a": true}'
          value={parameters}
          set={setParameters}
        />
        <button disabled={action.busy || unsaved} title={unsaved ? "Save it first" : undefined}>
          <Play />
          Run
        </button>
      </div>
      <Problem error={action.error} />
      {action.done && <output aria-label="Result">{action.done}</output>}
    </form>
  );
}

function ScriptEditor(props: {
  container: Container;
  kind: Kind;
  script?: Script;
  action: Action;
  changed: (id: string) => void;
}): VNode {
  const { container, kind, script, action } = props;
  const stored = {
    id: "",
    body: KINDS[kind].start,
    ...(kind === "triggers" && { triggerType: "Pre", triggerOperation: "All" }),
    ...script,
  };
  const [draft, setDraft] = useState(stored);
  useUnsaved(pretty(draft) !== pretty(stored));
  const setter = (name: keyof Script) => (value: string) =>
    setDraft((old) => ({ ...old, [name]: value }));
  const feed = [...container.path, kind];
  const save = (): void =>
    action.run(async () => {
      if (script)
        await container.client.send("PUT", [...feed, script.id], {
          body: draft,
          headers: { "if-match": script._etag },
        });
      else await container.client.send("POST", feed, { body: draft });
      props.changed(draft.id);
      return "Saved.";
    });
  const remove = async (): Promise<void> => {
    await container.client.send("DELETE", [...feed, draft.id]);
    props.changed("");
  };
  return (
    <div class="pane">
      <div class="toolbar">
        <input
          aria-label="Name"
          placeholder="Name"
          disabled={!!script}
          value={draft.id}
          onInput={(event) => setter("id")(event.currentTarget.value)}
        />
        <span class="spacer" />
        {script && <DeleteButton kind={KINDS[kind].noun} name={script.id} remove={remove} />}
        <button class="primary" disabled={action.busy} onClick={save}>
          Save
        </button>
      </div>
      {kind === "triggers" && (
        <div class="toolbar">
          <Choice
            label="When"
            options={named("Pre", "Post")}
            value={draft.triggerType!}
            set={setter("triggerType")}
          />
          <Choice
            label="Operation"
            options={named("All", "Create", "Replace", "Upsert", "Delete")}
            value={draft.triggerOperation!}
            set={setter("triggerOperation")}
          />
        </div>
      )}
      <Outcome of={action} />
      <Editor
        label="Script"
        language="javascript"
        value={draft.body}
        set={setter("body")}
        submit={save}
      />
      {script && kind === "sprocs" && (
        <Runner container={container} id={script.id} unsaved={draft.body !== script.body} />
      )}
    </div>
  );
}

export function Scripts({ container }: { container: Container }): VNode {
  const kinds = Object.keys(KINDS) as Kind[];
  // "kind/id", where no id means a new script.
  const [chosen, setChosen] = useState(recalled("script"));
  const action = useAction();
  const lists = useLoad(
    () =>
      Promise.all(
        kinds.map((kind) =>
          container.client.list<Script>([...container.path, kind], KINDS[kind].field),
        ),
      ),
    [],
  );
  const choose = (place: string): void => (setChosen(place), remember("script", place));
  const open = (place: string): void => {
    if (place === chosen || !mayDiscard()) return;
    choose(place);
    action.run(async () => {});
  };
  const kind = kinds.find((one) => chosen.startsWith(`${one}/`));
  return (
    <Await on={lists}>
      {(scripts) => {
        const script =
          kind && scripts[kinds.indexOf(kind)]!.find(({ id }) => chosen === `${kind}/${id}`);
        return (
          <div class="split scripts">
            <div class="list" onKeyDown={moveFocus}>
              {kinds.map((one, i) => (
                <section key={one}>
                  <header>
                    <h2>{KINDS[one].noun}s</h2>
                    <button
                      class="icon"
                      aria-label={`New ${KINDS[one].noun}`}
                      onClick={() => open(`${one}/`)}
                    >
                      <Plus />
                    </button>
                  </header>
                  {scripts[i]!.map(({ id }) => (
                    <button
                      key={id}
                      class="entry"
                      aria-current={chosen === `${one}/${id}`}
                      onClick={() => open(`${one}/${id}`)}
                    >
                      <span>{id}</span>
                    </button>
                  ))}
                </section>
              ))}
            </div>
            {kind ? (
              <ScriptEditor
                key={chosen + script?._etag}
                container={container}
                kind={kind}
                script={script}
                action={action}
                changed={(id) => (choose(id && `${kind}/${id}`), lists.reload())}
              />
            ) : (
              <Empty icon={FileCode} title="Choose a script, or add one">
                <p>A stored procedure runs as one transaction inside one logical partition.</p>
              </Empty>
            )}
          </div>
        );
      }}
    </Await>
  );
}
