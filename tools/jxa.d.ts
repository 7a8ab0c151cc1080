// The globals of JavaScript for Automation, which the scripts for macOS run in. Its bridge to Cocoa has no static types.
declare const $: any;
declare const Application: any;
declare const ObjC: any;
declare const Ref: any;
type Cocoa = any;
