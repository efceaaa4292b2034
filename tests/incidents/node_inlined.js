// keepUpload leaks, and soon becomes a part of its optimised caller, with no frame of its own.
// Expect: -- => steady_growth ^serve began\s+in\s+keepUpload
require("v8").setFlagsFromString("--allow-natives-syntax");
const prepare = new Function("target", "%PrepareFunctionForOptimization(target)");
const optimise = new Function("target", "%OptimizeFunctionOnNextCall(target)");
const kept = [];

function keepUpload() {
    kept.push(Buffer.alloc(16384, 1));
}

function serve() {
    keepUpload();
}

prepare(keepUpload);
prepare(serve);
const timer = setInterval(() => {
    serve();
    if (kept.length === 150) optimise(serve);
    if (kept.length === 700) clearInterval(timer);
}, 4);
