import { CircleAlert, CircleCheck, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import type { Action, Loaded } from "../hooks";

export function Problem({ error, retry }: { error?: Error; retry?: () => void }): VNode | null {
  if (!error) return null;
  return (
    <div class="notice bad" role="alert">
      <CircleAlert />
      <span>{error.message}</span>
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Outcome({ of }: { of: Action }): VNode {
  if (!of.done) return <Problem error={of.error} />;
  return (
    <div class="notice good" role="status">
      <CircleCheck />
      <span>{of.done}</span>
    </div>
  );
}

export const Loading = (): VNode => <div class="loading" role="progressbar" aria-label="Loading" />;

export function Empty(props: {
  icon: LucideIcon;
  title: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <props.icon />
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

/** Shows a load's value, its failure or that it is under way. */
export function Await<T>({
  on,
  children,
}: {
  on: Loaded<T>;
  children: (value: T) => ComponentChildren;
}): VNode {
  return (
    <>
      <Problem error={on.error} retry={on.reload} />
      {on.value !== undefined ? children(on.value) : !on.error && <Loading />}
    </>
  );
}
