// What the endpoints answer, and what the page's modules hand each other. Only the type checker reads this file.

type Child = Node | string | false | null | undefined | Child[];

interface Trouble { code: string; message: string; hint: string; actor?: string | null; cause?: string; sign_in?: string }
interface Diff { text: string; cut: boolean }
interface Details {
  url?: string; id?: string | null; heading?: string | null; embed?: boolean; label?: string; align?: string; start?: number; done?: boolean;
}
interface Page { steps: (string | null | [string, Details])[]; cut: boolean }
/** `text` and `page` are null if it is not text. */
interface Note { revision: string; size: number; text: string | null; page: Page | null }
/** `base` is the revision that the edit began with, or null for a new note, and `began` was its text. */
interface Draft {
  base: string | null; began: string; text: string; message?: string;
  /** The saves that may have landed, though no answer came. */
  unanswered?: { request: string; text: string }[];
}
interface Clash { mine: string; theirs: string; actor: string | null }
type MergePart = string | Clash;
interface ProjectMemory { name: string; title: string; id: string; bytes: number; notes: number; all_bytes: number }
interface Rule { source: string; rule: string; verdict: string; about: string | null; in_force: boolean }
interface PeerStatus {
  kind: string; place: string; manual: boolean; trouble: Trouble | null;
  vaults: { vault: string; unsent: number; refused: { path: string; reason: string }[]; trouble: Trouble | null }[];
}
interface Changed { id: string; revision: string | null; moved_from?: string }
interface Authored { seq: number; actor: string; token: string | null; time: string; message: string; request_id: string }
interface Outline { event: Authored & { changes: Changed[] }; total: number }
/** What a restore or an undo would do. Given `confirm`, it does that or nothing. */
interface Preview { notes: { id: string; diff: Diff; removes: boolean }[]; total: number; confirm: string }
/** What one tool call changed in a project. `changes` has only the first few of `total`. */
interface Step {
  step: number; time: string; actor: string; tool: string; command: string; reservation: string | null; or_by: string[];
  unsaved: string[]; changes: { path: string }[]; total: number;
}
interface ShownFile { path: string; kind: "added" | "deleted" | "modified"; diff: Diff }
interface Paged<T> { items: T[]; more: boolean }
interface Question {
  id: string; time: string; harness: string | null; conversation: string | null; project: string; tool: string;
  command: string | null; reason: string; patterns: string[]; folder: string; arguments: string | null;
  changes: Proposed[]; rejected_before: string[];
}
interface Proposed { path: string; kind: "write" | "move" | "remove"; to: string | null; diff: string; cut: boolean }
/** An approval or a rejection that still holds. */
interface Standing {
  id: string; answer: "once" | "conversation" | "rejected"; time: string; harness: string | null; conversation: string | null;
  project: string; tool: string; reason: string; patterns: string[]; overruled: string[];
}
interface HeldChange { kind: string; reason: string; other_half: string | null; diff?: Diff; error?: Trouble }
interface HeldNote { id: string; stamp: string; changes: HeldChange[]; obstacle: string | null; other_change: Diff | null }
interface HeldVault { name: string; total: number; skip: number; stamp: string; notes: HeldNote[] }
interface Decision {
  time: string; verdict: string; harness: string | null; project: string; tool: string; reason: string;
  rule: string | null; by: string | null; scope: string | null;
}

interface Answers {
  "sign-in": { key: string };
  overview: {
    vaults: { name: string; front: string | null; is_doctrine: boolean }[]; has_history: boolean; store: string; owner: string;
    harnesses: string[];
  };
  pulse: { trouble: Trouble | null; approvals: Question[] | null; vaults: string[] | null; newest: number | null; projects: string[] };
  folder: { names: string[]; more: boolean };
  note: Note;
  moved: { to: string | null };
  preview: { page: Page };
  save: { revision: string; is_changed: boolean };
  delete: {};
  conflict: {
    revision: string | null; theirs: string | null; is_own_save: boolean; merged: string | null; parts: MergePart[] | null;
    their_change: Diff; my_change: Diff;
  };
  search: { hits: { id: string; snippet: string }[]; more: boolean };
  links: Paged<{ id: string; context: string }> & { revision: string; page: Page | null };
  timeline: { batches: Outline[]; more: boolean };
  writers: { agents: string[]; newest: number };
  deleted: Paged<Authored & Changed>;
  batch: Paged<Changed>;
  history: Paged<Authored & Changed>;
  change: { diff: Diff; before: string | null; after: string | null };
  "preview-restore": Preview;
  restore: {};
  "preview-undo": Preview;
  undo: { changed: number };
  steps: { steps: Step[]; more: boolean; is_on: boolean; fault: string | null };
  step: { files: ShownFile[] };
  "preview-undo-steps": { files: ShownFile[]; total: number; conflicts: number; notices: string[]; confirm: string };
  "undo-steps": { changed: number };
  souls: { souls: string[] };
  identity: {
    note: string; harnesses: string[]; presets: string[]; projects: ProjectMemory[]; crowding: string[];
    patterns: string[]; documents: { id: string; bytes: number }[];
    omissions: { id: string; cause: string }[]; held: string[]; card: string; digest: string; bytes: number;
  };
  held: { vaults: HeldVault[]; page: number };
  "answer-held": { answered: number; left: { id: string; error: Trouble }[] };
  conflicts: { conflicts: { id: string; record: string; outcome: string }[]; total: number; troubles: string[] };
  settle: {};
  peers: { peers: PeerStatus[] };
  answer: { denied: string | null };
  revoke: {};
  agents: {
    connected: { harness: string; soul: string }[]; souls: string[]; harnesses: string[];
    /** Each harness's own tools for a kind of call, the usual one first. */
    tools: Record<string, Record<string, string[]>>;
  };
  gate: {
    blocking: Trouble[]; standing: Standing[]; modes: Record<string, string>; here: string | null; decisions: Decision[];
    total: number; page: number; damaged: number;
  };
  project: { project: string };
  "remove-project": {};
  rules: { rules: Rule[] };
  check: { verdict: string; reason: string; rule: string | null };
}

type Answer<Name extends keyof Answers> = Answers[Name] & { warnings: string[]; offline: string | null };

/** What the views share. */
interface Home {
  overview: Answers["overview"];
  /** The vault that Notes and Activity show, and its newest batch. */
  vault: string;
  newest: number | null;
  /** The folders that have a history of their files. */
  projects: string[];
  /** Null while they cannot be read. */
  approvals: Question[] | null;
  /** Looks for news now, and not at the next poll. */
  poll(): Promise<void>;
  /** Opens an address, also if it is the one that is open. */
  go(hash: string): void;
}

interface View {
  element: HTMLElement;
  /** What scrolls, if that is not the whole view. */
  scroller?: HTMLElement;
  /** The view has been opened, or its address has changed. */
  show(params: URLSearchParams): Promise<unknown>;
  /** Called at each poll while the view is open. */
  tick(): Promise<unknown>;
}
