import type { VNode } from "preact";
import type { ReplicaSet } from "../api/types";
import { size } from "../format";

/** Where in a cluster a partition is served and kept. */
export function Place({ owner, set }: { owner: string | undefined; set: ReplicaSet }): VNode {
  return (
    <>
      <h3>
        Replica set {set.number}
        {set.draining && ", draining"}
      </h3>
      <small>{owner ? `Owned by ${owner}` : "No node owns it at the moment."}</small>
      <ul class="replicas" aria-label="Replicas">
        {set.replicas.map(({ address, region, role, lagBytes }) => (
          <li key={address}>
            <span>
              {address} <span class="muted">{region}</span>
            </span>
            <span class={role === "unreachable" ? "chip bad" : "chip"}>
              {role}
              {role === "standby" && `, ${size(lagBytes)} behind`}
            </span>
          </li>
        ))}
      </ul>
    </>
  );
}
