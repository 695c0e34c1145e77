// What can come of a change, as the journal and the chart show it.

/** @type {Record<string, {label: string, tone: string, sign?: string, alarming?: boolean}>} */
export const outcomes = {
  replaced: { label: "deployed", tone: "busy", sign: "▲" },
  reconfigured: { label: "reconfigured", tone: "busy", sign: "△" },
  refused: { label: "refused", tone: "warn" },
  rolled_back: { label: "rolled back", tone: "warn", sign: "▼", alarming: true },
  crashed: { label: "crashed", tone: "bad", sign: "×", alarming: true },
  gap: { label: "gap in the history", tone: "bad", sign: "◇", alarming: true },
  installed: { label: "installed", tone: "busy" },
  approved: { label: "call approved", tone: "good" },
  denied: { label: "call denied", tone: "warn" },
};

/** Those that the chart marks. Each has a sign of its own, so that none relies on its colour. */
export const markedOutcomes = Object.keys(outcomes).filter((outcome) => outcomes[outcome].sign);
