// Style sheets are imported for the bundler, and export nothing.
declare module "*.css";
