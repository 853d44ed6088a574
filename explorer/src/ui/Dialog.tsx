import { Trash2 } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../hooks";
import { submitting } from "./controls";
import { Problem } from "./states";

interface Props {
  title: string;
  verb: string;
  danger?: boolean;
  /** The dialog closes when this succeeds, and shows why if it fails. */
  submit: () => Promise<void>;
  close: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, verb, danger, submit, close, children }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction();
  const dismiss = (): void => dialog.current?.close();
  useLayoutEffect(() => dialog.current!.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={close}>
      <form onSubmit={submitting(() => action.run(() => submit().then(dismiss)))}>
        <h2>{title}</h2>
        {children}
        <Problem error={action.error} />
        <footer>
          <button type="button" onClick={dismiss}>
            Cancel
          </button>
          <button class={danger ? "primary danger" : "primary"} disabled={action.busy}>
            {verb}
          </button>
        </footer>
      </form>
    </dialog>
  );
}

export function DeleteButton(props: {
  kind: string;
  name: string;
  also?: string;
  remove: () => Promise<void>;
}): VNode {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <button type="button" class="danger" onClick={() => setAsking(true)}>
        <Trash2 />
        Delete {props.kind}
      </button>
      {asking && (
        <Dialog
          title={`Delete this ${props.kind}?`}
          verb="Delete"
          danger
          submit={props.remove}
          close={() => setAsking(false)}
        >
          <p>
            <strong>{props.name}</strong> will be gone for good
            {props.also && `, with ${props.also}`}.
          </p>
        </Dialog>
      )}
    </>
  );
}
