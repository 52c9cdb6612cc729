import { conversation } from "../state/conversation";

/** Sends what a button offers. The button then goes away, so focus moves to the conversation around it. */
export function sendFrom(button: HTMLElement, text: string): void {
  button.closest<HTMLElement>(".scroller")?.focus({ preventScroll: true });
  void conversation.send(text);
}

/** Ready-made messages: starter suggestions, and the options of a question. */
export function Replies({ texts }: { texts: string[] }) {
  if (!texts.length) return null;
  return (
    <div class="replies row wrap">
      {texts.map((text) => (
        <button class="button" onClick={(event) => sendFrom(event.currentTarget, text)}>
          {text}
        </button>
      ))}
    </div>
  );
}
