import { ArrowUp, ImagePlus, Square, X } from "lucide";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon, IconButton } from "../../shared/Icon";
import { useAction } from "../../shared/useAsync";
import { isTouchScreen } from "../device";
import { shrinkPhoto } from "../photo";
import { conversation } from "../state/conversation";
import type { Site } from "../state/site";
import { saved } from "../state/storage";
import { t } from "../text";
import { Problem } from "./Problem";

export function Composer({ site }: { site?: Site }) {
  const [text, setText] = useState(saved.draft.get() ?? "");
  const [photos, setPhotos] = useState<string[]>([]);
  const attaching = useAction();
  const input = useRef<HTMLTextAreaElement>(null);
  const filePicker = useRef<HTMLInputElement>(null);

  const { running, listening, state } = conversation;
  const message = text.trim() || (photos.length ? t.photoOnly : "");
  // The answer to a question is text alone.
  const takesPhotos = site?.images && !running;

  useLayoutEffect(() => {
    saved.draft.set(text || undefined);
    const { style } = input.current as HTMLTextAreaElement;
    style.height = "";
    if (text) style.height = `${input.current?.scrollHeight}px`;
  }, [text]);

  const readyForNext = () => input.current?.[isTouchScreen() ? "blur" : "focus"]();

  function stop(): void {
    conversation.stop();
    readyForNext();
  }

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (!message || !listening) return;
    setText("");
    setPhotos([]);
    readyForNext();
    const taken = await conversation.send(message, photos.length ? photos : undefined);
    if (!taken) setText((typedSince) => typedSince || message);
  }

  function attach(files: FileList | null | undefined): void {
    if (!takesPhotos || !files?.length) return;
    const shrinking = [...files]
      .slice(0, site.max_images)
      .map((file) => shrinkPhoto(file, site.max_image_bytes));
    void attaching.run(async () => {
      const added = await Promise.all(shrinking);
      setPhotos((earlier) => [...earlier, ...added].slice(-site.max_images));
    });
  }

  return (
    <div class="column composer stack">
      {state.reconnecting && (
        <p class="notice warn" role="status">
          {t.reconnecting}
        </p>
      )}
      {!!attaching.error && (
        <p class="notice bad" role="alert">
          {t.badPhoto}
        </p>
      )}
      <Problem error={state.error} />
      {photos.length > 0 && (
        <ul class="photos row">
          {photos.map((photo, index) => (
            <li>
              <img src={photo} alt={t.photo} />
              <IconButton of={X} label={t.remove} onClick={() => setPhotos(photos.toSpliced(index, 1))} />
            </li>
          ))}
        </ul>
      )}
      <form onSubmit={submit}>
        <textarea
          ref={input}
          rows={1}
          value={text}
          maxlength={site?.max_message_chars}
          aria-label={t.message}
          placeholder={t.placeholder}
          enterkeyhint="send"
          onInput={(event) => setText(event.currentTarget.value)}
          onPaste={(event) => attach(event.clipboardData?.files)}
          onKeyDown={(event) => {
            // Enter also picks a candidate in a Chinese input method; Safari reports that only as key code 229.
            const composing = event.isComposing || event.keyCode === 229;
            if (event.key === "Enter" && !event.shiftKey && !composing) void submit(event);
          }}
        />
        {takesPhotos && (
          <IconButton of={ImagePlus} label={t.addPhoto} onClick={() => filePicker.current?.click()} />
        )}
        <input
          ref={filePicker}
          type="file"
          accept="image/*"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            attach(currentTarget.files);
            currentTarget.value = "";
          }}
        />
        {running?.taskId && <IconButton of={Square} class="stop" label={t.stop} onClick={stop} />}
        {(listening || !running?.taskId) && (
          <button class="icon-button primary" aria-label={t.send} disabled={!message || !listening}>
            <Icon of={ArrowUp} />
          </button>
        )}
      </form>
    </div>
  );
}
