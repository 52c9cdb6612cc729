/** On such a screen, focus in a text field brings up a keyboard that covers half of the chat. */
export const isTouchScreen = (): boolean => matchMedia("(pointer: coarse)").matches;
