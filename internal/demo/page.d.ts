// What the page's scripts receive and send: arena/protocol.go and page.go have the other side.
type Input = { x: number; y: number; dash: boolean };
type Point = { x: number; y: number };
type Spot = Point & { id: number };
type Player = Spot & { name: string; team: number; carried: number; banked: number; charge: number; dashing?: boolean; stunned?: boolean };
type Welcome = { you: number; teams: string[]; side: number; baseRadius: number; playerRadius: number; coinRadius: number; mostCarried: number };
type Frame = { countdown: number; left: number; score: number[]; players: Player[]; coins: Spot[] };
type Ending = { cause: "finished" | "kicked" | "stopped" | "refused"; text?: string; score: number[] };
type Message = { welcome?: Welcome; frame?: Frame; ending?: Ending };
type Seated = { seat: string; session: string; region: string; url: string };
type News = Seated | { ticket?: string; why?: string[]; failure?: string };
