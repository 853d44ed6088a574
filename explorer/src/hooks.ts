import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Loaded<T> {
  value?: T;
  error?: Error;
  reload: () => void;
}

/**
 * Loads again when `inputs` change, and `everyMs` after each answer while the page is visible.
 * A reload keeps the last value in view; an answer to earlier inputs is never shown.
 */
export function useLoad<T>(load: () => Promise<T>, inputs: unknown[], everyMs?: number): Loaded<T> {
  const [state, setState] = useState<{ inputs: unknown[]; value?: T; error?: Error }>();
  const [round, setRound] = useState(0);
  const same = (other?: unknown[]): boolean => inputs.every((input, i) => other?.[i] === input);
  useEffect(() => {
    let live = true;
    let timer: number | undefined;
    const run = async (polling: boolean): Promise<void> => {
      try {
        if (!polling || !document.hidden) {
          const value = await load();
          if (live) setState({ inputs, value });
        }
      } catch (error) {
        if (live)
          setState((old) => ({ ...(same(old?.inputs) && old), inputs, error: error as Error }));
      }
      if (live && everyMs) timer = setTimeout(() => run(true), everyMs);
    };
    void run(false);
    return () => {
      live = false;
      clearTimeout(timer);
    };
  }, [...inputs, round]);
  return { ...(same(state?.inputs) && state), reload: () => setRound((n) => n + 1) };
}

export interface Action {
  busy: boolean;
  error?: Error;
  /** What the last piece of work returned, to show as its confirmation. */
  done?: string;
  run: (work: () => Promise<string | void>) => void;
}

/** Runs one piece of work at a time, and keeps its outcome. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false });
  const running = useRef(false);
  const run: Action["run"] = async (work) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      setState({ busy: false, done: (await work()) ?? undefined });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    }
    running.current = false;
  };
  return { ...state, run };
}

export function useBox(): [RefObject<HTMLDivElement | null>, { width: number; height: number }] {
  const ref = useRef<HTMLDivElement>(null);
  const [box, setBox] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current!;
    const observer = new ResizeObserver(() =>
      setBox({ width: element.clientWidth, height: element.clientHeight }),
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [ref, box];
}

const STEPS: Record<string, number> = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

/** A keydown handler: the arrow keys move among the element's links and buttons. */
export function moveFocus(event: KeyboardEvent): void {
  const step = STEPS[event.key];
  if (!step || event.altKey) return;
  const stops = [
    ...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>("a, button"),
  ];
  stops[stops.indexOf(event.target as HTMLElement) + step]?.focus();
  event.preventDefault();
}
