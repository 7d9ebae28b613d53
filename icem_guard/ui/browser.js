() => {
    // The few things that Gradio's components cannot do. page.py calls those on `icem`.
    const page = document.getElementById('icem'), root = window.gradio_config.root;
    let sent = 0, seen = 0, secret = '', focused = [];
    try {
        secret = localStorage.icemWorkspace ??= Array.from(
            crypto.getRandomValues(new Uint8Array(32)), (byte) => byte.toString(16).padStart(2, '0')).join('');
    } catch { /* With no storage, the cookie or the login names the owner. */ }

    const showBusy = (busy) => {
        page.ariaBusy = busy;
        if (!busy) delete page.dataset.loading;
    };
    window.icem = {
        stamp(actions) {
            if (actions) showBusy(true);
            return {sent: sent += actions, seen, secret};
        },
        drawn(status) {
            if (!status) return;
            seen = status.drawn;
            page.dataset.jobs = status.jobs;
            showBusy(status.done < sent);
            // If the control in focus has gone, the focus goes to what held it.
            const usable = (element) => element.checkVisibility() && !element.disabled;
            if (focused.length && !usable(focused[0])) {
                Object.assign(focused.find(usable), {tabIndex: -1}).focus({preventScroll: true});
            }
        },
        async failed() {
            showBusy(false);
            if ((await fetch(`${root}/gradio_api/login_check`).catch(() => {}))?.status === 401) location.reload();
        },
        loading() { page.dataset.loading = ''; },
        save(file) {
            if (!file) return;
            const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(file.content), (c) => c.charCodeAt(0))]));
            Object.assign(document.createElement('a'), {href, download: file.name}).click();
            setTimeout(() => URL.revokeObjectURL(href), 60000);
        },
        // Gradio's own redirect drops the slash that a path prefix needs.
        async signOut() { await fetch(`${root}/logout`, {redirect: 'manual'}); location.reload(); },
    };

    page.addEventListener('focusin', (event) => { focused = event.composedPath(); });
    page.addEventListener('click', (event) => {
        const control = event.target.closest('button, label:has([type=radio])');
        // A double click acts once.
        if (event.detail > 1 && control && !control.matches('.repeats')) {
            event.preventDefault();
            event.stopPropagation();
        } else if (control?.matches('.pager *')) {
            control.closest('#rows')?.querySelector('.virtual-table-viewport')?.scrollTo(0, 0);
        } else if (control?.matches('.copy')) {
            // Unlike navigator.clipboard, this works without TLS.
            getSelection().selectAllChildren(control.closest('.reply').querySelector('p'));
            document.execCommand('copy');
        }
    }, true);
    // A Textbox sends `input` only on a key press, and so misses pasting and deleting.
    page.addEventListener('keypress', (event) => event.isTrusted && event.key !== 'Enter' && event.stopPropagation(), true);
    page.addEventListener('input', ({target}) => {
        if (target.matches('[data-testid=textbox], [type=radio], [type=range]')) showBusy(true);
        if (target.matches('[data-testid=textbox]')) target.dispatchEvent(new KeyboardEvent('keypress'));
    });
    document.addEventListener('keydown', (event) => {
        // On Enter, Gradio reports a checkbox's earlier state.
        if (event.key === 'Enter' && event.target.matches('#icem [type=checkbox]')) event.stopPropagation();
        const typing = event.target.closest('textarea, input:not([type=checkbox]), [contenteditable]');
        if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
        [...page.querySelectorAll('[data-key]')]
            .find((button) => button.dataset.key === event.key.toLowerCase() && button.checkVisibility())?.click();
    }, true);
}
