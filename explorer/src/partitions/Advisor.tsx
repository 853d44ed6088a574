import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Container } from "../api/container";
import type { Advice } from "../api/types";
import { useLoad } from "../hooks";
import { Card } from "../ui/controls";
import { Await } from "../ui/states";

/** The advisor reads the items, so a larger container waits to be asked. */
const ITEMS_UNASKED_MAX = 50_000;
const OTHERS_SHOWN = 3;

function Verdicts({ container }: { container: Container }): VNode {
  const advice = useLoad(
    () => container.client.read<Advice>(["_admin", ...container.path, "advice"]),
    [],
  );
  return (
    <Await on={advice}>
      {({ candidates }) => (
        <ul class="verdicts">
          {[
            ...candidates.filter((one) => one.present),
            ...candidates.filter((one) => !one.present).slice(0, OTHERS_SHOWN),
          ].map(({ key, present, verdict, reason }) => (
            <li key={key}>
              <span class="chip" data-verdict={verdict}>
                {verdict}
              </span>
              <div>
                <code>{key}</code> {present && <strong>the present key</strong>}
                <p class="muted">{reason}</p>
              </div>
            </li>
          ))}
        </ul>
      )}
    </Await>
  );
}

export function Advisor({ container, items }: { container: Container; items: number }): VNode {
  const [round, setRound] = useState(items && items <= ITEMS_UNASKED_MAX ? 1 : 0);
  return (
    <Card
      title="Advisor"
      tools={
        <button disabled={!items} onClick={() => setRound(round + 1)}>
          {round ? "Judge again" : "Judge the key"}
        </button>
      }
    >
      {round ? (
        <Verdicts key={round} container={container} />
      ) : (
        <p class="muted">
          The advisor judges this key, and others, from the items in the container.
        </p>
      )}
    </Card>
  );
}
