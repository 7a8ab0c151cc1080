// Text from agents, hosts and packs goes through one of these before the editor is given it.

/** Breaks, with a character of no width, the icon codes and links that toasts, lists and pickers would act on. */
export function plain(text: string): string {
  return text.replace(/([$\]])\(/g, "$1\u200b(");
}

/** Writes text for a Markdown hover. As entities, its punctuation can be no markup and no bare address. */
export function inMarkdown(text: string): string {
  return plain(text).replace(/[\s!-/:-@[-`{-~]/g, (character) => (/\s/.test(character) ? " " : `&#${character.charCodeAt(0)};`));
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
