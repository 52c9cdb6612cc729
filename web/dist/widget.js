/* Cartwright chat. Bundled libraries: see assets/licences.txt on this server. */
"use strict";(()=>{})();
