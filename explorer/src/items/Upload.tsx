import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { hasStatus } from "../api/client";
import { keyHeader, keyOf, type Container } from "../api/container";
import { count, counted } from "../format";
import { Choice } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { readRecords } from "./records";

const WRITERS = 6;
const REFUSALS_SHOWN = 3;

export function Upload({
  container,
  changed,
  close,
}: {
  container: Container;
  changed: () => void;
  close: () => void;
}): VNode {
  const [file, setFile] = useState<File>();
  const [existing, setExisting] = useState<"keep" | "replace">("keep");
  const [progress, setProgress] = useState<number>();
  const closed = useRef(false);
  useEffect(() => () => void (closed.current = true), []);

  async function submit(): Promise<void> {
    const records = await readRecords(file!);
    const refusals: string[] = [];
    const queue = records.entries();
    let stored = 0;
    let stopped = false;
    const write = async (): Promise<void> => {
      for (const [i, body] of queue) {
        if (closed.current || stopped) return;
        const headers = {
          ...keyHeader(keyOf(container, body)),
          "x-ms-documentdb-is-upsert": String(existing === "replace"),
        };
        try {
          await container.client.send("POST", [...container.path, "docs"], { body, headers });
          stored++;
        } catch (error) {
          refusals.push(`Record ${i + 1}: ${(error as Error).message}`);
          // Any other failure would meet every record that is left.
          stopped ||= ![400, 409, 413].some((status) => hasStatus(error, status));
        }
        setProgress((stored + refusals.length) / records.length);
      }
    };
    await Promise.all(Array.from({ length: WRITERS }, write));
    changed();
    if (refusals.length)
      throw new Error(
        [
          `Stored ${count(stored)} of ${counted(records.length, "item")}.`,
          ...refusals.slice(0, REFUSALS_SHOWN),
        ].join("\n"),
      );
  }

  return (
    <Dialog title="Upload items" verb="Upload" submit={submit} close={close}>
      <div class="field">
        <input
          type="file"
          aria-label="File"
          required
          onChange={(event) => setFile(event.currentTarget.files?.[0])}
        />
        <small>A JSON array, one object, or JSON Lines. An item without an id is given one.</small>
      </div>
      <Choice
        label="Items that exist"
        options={{ keep: "Keep existing items", replace: "Replace them" }}
        value={existing}
        set={setExisting}
      />
      {progress !== undefined && <progress value={progress} />}
    </Dialog>
  );
}
