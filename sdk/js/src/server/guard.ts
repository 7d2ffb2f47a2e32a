/** Runs code of the game, and reports whether it finished without an error. */
export async function guard(name: string, run: () => unknown): Promise<boolean> {
  try {
    await run();
    return true;
  } catch (error) {
    console.error(`berth: ${name} failed:`, error);
    return false;
  }
}
