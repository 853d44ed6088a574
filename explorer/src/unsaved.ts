// Edits that have not been saved, so that nothing closes their editor without asking.
import { useLayoutEffect } from "preact/hooks";

const editors = new Set<symbol>();

addEventListener("beforeunload", (event) => {
  if (editors.size) event.preventDefault();
});

export function useUnsaved(unsaved: boolean): void {
  useLayoutEffect(() => {
    const editor = Symbol();
    if (unsaved) editors.add(editor);
    return () => void editors.delete(editor);
  }, [unsaved]);
}

export const mayDiscard = (): boolean => !editors.size || confirm("Discard your unsaved changes?");

/** For when what was being edited is gone. */
export const forgetUnsaved = (): void => editors.clear();
