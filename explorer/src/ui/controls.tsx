import { ChevronLeft, ChevronRight } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";
import { PAGE_ROWS, type Page } from "../api/query";
import { count } from "../format";

interface FieldProps {
  label: string;
  hint?: string;
  value: string;
  set: (value: string) => void;
  type?: "text" | "number" | "password";
  required?: boolean;
  autofocus?: boolean;
  placeholder?: string;
  list?: string;
  min?: number;
  step?: number;
}

export function Field({ label, hint, set, type = "text", ...input }: FieldProps): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        type={type as "text"}
        autocomplete="off"
        spellcheck={false}
        aria-describedby={`${id}-hint`}
        onInput={(event) => set(event.currentTarget.value)}
        {...(input as Omit<typeof input, "list">)}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Choice<T extends string>(props: {
  label: string;
  options: Partial<Record<T, string>>;
  value: T;
  set: (value: T) => void;
}): VNode {
  const name = useId();
  return (
    <div class="choice" role="radiogroup" aria-label={props.label}>
      {(Object.keys(props.options) as T[]).map((option) => (
        <label key={option}>
          <input
            type="radio"
            name={name}
            checked={option === props.value}
            onChange={() => props.set(option)}
          />
          {props.options[option]}
        </label>
      ))}
    </div>
  );
}

export function Pager({
  page,
  busy,
  turn,
}: {
  page: Page<unknown>;
  busy: boolean;
  turn: (index: number) => void;
}): VNode {
  const before = page.index * PAGE_ROWS;
  return (
    <div class="pager">
      <span>
        {page.rows.length ? `${count(before + 1)}–${count(before + page.rows.length)}` : "No rows"}
      </span>
      <button
        class="icon"
        aria-label="Previous page"
        disabled={busy || !page.index}
        onClick={() => turn(page.index - 1)}
      >
        <ChevronLeft />
      </button>
      <button
        class="icon"
        aria-label="Next page"
        disabled={busy || !page.more}
        onClick={() => turn(page.index + 1)}
      >
        <ChevronRight />
      </button>
    </div>
  );
}

export function Card(props: {
  title: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

export function Stat(props: {
  label: string;
  note?: string;
  bad?: boolean;
  children: ComponentChildren;
}): VNode {
  return (
    <div class={props.bad ? "stat bad" : "stat"} role="group" aria-label={props.label}>
      <span>{props.label}</span>
      <strong>{props.children}</strong>
      {props.note && <small>{props.note}</small>}
    </div>
  );
}

/** A submit handler that keeps the browser from leaving the page. */
export const submitting =
  (act: () => void) =>
  (event: Event): void => {
    event.preventDefault();
    act();
  };
