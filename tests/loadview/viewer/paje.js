// Runs that are imported from a few lines of Pajé.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { command, scratch, shared } from "./harness.js";

const EVENTS = {
  ContainerType: ["PajeDefineContainerType", "Alias Type Name"],
  StateType: ["PajeDefineStateType", "Alias Type Name"],
  LinkType: ["PajeDefineLinkType", "Alias Type StartContainerType EndContainerType Name"],
  create: ["PajeCreateContainer", "Time Alias Type Container Name"],
  push: ["PajePushState", "Time Type Container Value"],
  pop: ["PajePopState", "Time Type Container"],
  start: ["PajeStartLink", "Time Type Container Value StartContainer Key Size"],
  end: ["PajeEndLink", "Time Type Container Value EndContainer Key"],
};

const definitions = Object.values(EVENTS).flatMap(([name, fields], id) => [
  `%EventDef ${name} ${id}`,
  ...fields.split(" ").map((field) => `% ${field} ${field === "Time" ? "date" : "string"}`),
  "%EndEventDef",
]);

/** Each event is its time in seconds, its kind and its other fields. */
export const state = (from, to, task, name) => [
  [from, "push", `S t${task} "${name}"`],
  [to, "pop", `S t${task}`],
];

export const message = (from, to, sender, receiver, bytes = 0) => [
  [from, "start", `L 0 m t${sender} ${sender}-${receiver}-${from} ${bytes}`],
  [to, "end", `L 0 m t${receiver} ${sender}-${receiver}-${from}`],
];

/** `tasks` has each one's name and host. */
export function imported(name, tasks, events, options = async () => []) {
  const line = ([time, kind, fields]) => `${Object.keys(EVENTS).indexOf(kind)} ${time} ${fields}`;
  const lines = [
    ...definitions,
    ...["0 H 0 host", "0 T H task", "1 S T state", "2 L 0 T T link"],
    ...[...new Set(tasks.map(([, host]) => host))].map((host) =>
      line([0, "create", `${host} H 0 ${host}`]),
    ),
    ...tasks.map(([own, host], i) => line([0, "create", `t${i} T ${host} "${own}"`])),
    ...[...events].sort((a, b) => a[0] - b[0]).map(line),
  ];
  return shared(async () => {
    writeFileSync(join(scratch, `${name}.trace`), `${lines.join("\n")}\n`);
    await command("pmon", "import", `${name}.trace`, "-o", `${name}.run`, ...(await options()));
    return `${name}.run`;
  });
}

export const WORKERS = 59;
export const SLOWEST = 50;

/** In each second, task 0 sends to every worker and awaits its answer. One worker takes longest. */
export const farm = imported(
  "farm",
  Array.from({ length: WORKERS + 1 }, (_, i) => [`rank-${i}`, "n1"]),
  Array.from({ length: 10 * WORKERS }, (_, i) => {
    const [round, task] = [Math.floor(i / WORKERS), (i % WORKERS) + 1];
    const sent = round + task / 1e4;
    const done = task === SLOWEST ? round + 0.99 : sent + 0.1;
    const asked = task <= SLOWEST ? round + 0.2 + task / 1e4 : round + 0.992 + task / 1e4;
    const taken = Math.max(asked, done + 4e-5) + 2e-5;
    const free = round && (task === SLOWEST ? round - 0.0099 : sent - 0.8999);
    return [
      ...state(sent - 1e-5, sent + 1e-5, 0, "MPI_Send"),
      ...message(sent, sent + 2e-5, 0, task, 8),
      ...state(free, sent + 3e-5, task, "MPI_Recv"),
      ...state(done - 1e-5, done + 1e-5, task, "MPI_Send"),
      ...message(done, taken, task, 0, 8),
      ...state(asked, taken + 1e-5, 0, "MPI_Recv"),
    ];
  }).flat(),
);
