// A timer makes two Buffers. With an argument, keepUpload never lets go of its own.
// Expect: -- leak => steady_growth keepUpload
// Expect: -- => not steady_growth
const kept = [];

function keepUpload() {
    kept.push(Buffer.alloc(16384, 1));
    if (process.argv.length < 3 && kept.length > 20) kept.shift();
}

function renderPage() {
    return Buffer.alloc(200000, 2).length;
}

const end = Date.now() + 3000;
const timer = setInterval(() => {
    for (let request = 0; request < 4; request++) {
        keepUpload();
        renderPage();
    }
    if (Date.now() > end) clearInterval(timer);
}, 4);
