// The imports of `wit/`, in the shapes that componentize-qjs gives them. An error is thrown.

declare module "plugward:plugin/host@0.1.0" {
  export function log(level: import("./host.ts").Level, message: string): void;
  export function getOption(key: string): string | null;
  export function getEnv(name: string): string | null;
  export function getLocations(): import("./host.ts").Locations;
  export function payload(): string | null;
  export function randomBytes(length: number): Uint8Array;
}

declare module "plugward:plugin/state@0.1.0" {
  export type Entry = { key: string; value: Uint8Array; version: bigint };
  export type Condition = { tag: "always" | "absent" } | { tag: "version"; val: bigint };
  const state: {
    get(key: string): Entry | null;
    put(key: string, value: Uint8Array, condition: Condition, ttlMs: bigint | null): bigint;
    delete(key: string, condition: Condition): boolean;
    scan(prefix: string, after: string | null, limit: number): Entry[];
  };
  export default state;
}

declare module "plugward:plugin/files@0.1.0" {
  export function read(path: string): Uint8Array;
  export function write(path: string, contents: Uint8Array, append: boolean): void;
  export function listFolder(path: string): import("./files.ts").Child[];
  export function createFolder(path: string): void;
  export function remove(path: string): void;
}

declare module "plugward:plugin/http@0.1.0" {
  type Message = { headers: [string, string][]; body: Uint8Array };
  export function send(request: Message & { method: string; url: string }): Message & { status: number };
}

declare module "plugward:plugin/skills@0.1.0" {
  export function listSkills(): import("./skills.ts").Skill[];
  export function readSkill(name: string): string;
  export function loadPrompts(skill: string | null): [string, string][];
}

declare module "plugward:plugin/subagents@0.1.0" {
  type Outcome = import("./subagents.ts").Outcome;
  export function fork(config: import("./subagents.ts").Config): import("./subagents.ts").Subagent;
  export function describeFailure(outcome: Outcome): string;
}

declare module "plugward:plugin/sessions@0.1.0" {
  type Turn = { user: string; assistant: string; tools: { name: string; input: string; failed: boolean }[] };
  export type Session = { id: string; model: string; startedAt: bigint; savedAt: bigint; turns: Turn[] };
  export type Facet = Omit<import("./sessions.ts").Facet, "startedAt" | "durationMs"> & {
    startedAt: bigint;
    durationMs: bigint;
  };
  export function listSessionIds(): string[];
  export function loadSession(id: string): Session | null;
  export function deriveFacet(session: Session): Facet;
  export function getOrDeriveFacet(id: string): Facet | null;
}
