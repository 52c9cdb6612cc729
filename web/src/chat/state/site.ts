/** The shop's settings for the chat, from GET /v1/site. */
export interface Site {
  name: string;
  color: string;
  greeting?: string;
  show_usage: boolean;
  images: boolean;
  model: boolean;
  suggestions: string[];
  max_message_chars: number;
  max_images: number;
  max_image_bytes: number;
}
