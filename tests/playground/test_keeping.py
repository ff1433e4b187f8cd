"""Settings, columns and uploads last through links, reloads, refusals and restarts."""

import openpyxl
from playground.driving import number, press, settle, upload, upload_rows
from playwright.sync_api import expect

from moonlet.io.options import ReadOptions
from moonlet.playground.server import make_app
from moonlet.playground.table import OwnTable


def settings_of(page):
    settle(page)
    return page.url.partition("#")[2]


def test_a_table_and_its_columns_outlast_a_reload_and_other_data(visit, penguins):
    page = visit("hidden=3")
    page.set_input_files("#file", penguins)
    page.select_option("[name=x2]", "body_mass_g")
    chosen = settings_of(page)
    assert chosen == "data=table&target=species&x1=bill_length_mm&x2=body_mass_g&hidden=3"
    for _ in range(2):
        page.reload()
        expect(page.locator("#notes")).to_contain_text("penguins.csv")
        assert settings_of(page) == chosen
    for go_back in page.go_back, page.get_by_role("radio", name="Table").check:
        page.get_by_role("radio", name="Moons").check()
        expect(page.locator("#legend")).to_contain_text("class 0")
        go_back()
        expect(page.locator("#legend")).to_contain_text("Adelie")
        assert settings_of(page) == chosen

    elsewhere = visit(chosen)
    expect(elsewhere.locator("#error")).to_contain_text("Open it again")
    elsewhere.set_input_files("#file", penguins)
    expect(elsewhere.locator("#legend")).to_contain_text("Adelie")
    assert settings_of(elsewhere) == chosen


def test_a_link_loses_only_its_bad_values(visit):
    page = visit("data=xor&hidden=500&rate=0.1&colour=red")
    expect(page.locator("#error")).to_contain_text("from 1 to 64, not '500'")
    expect(page.locator("#error")).to_contain_text("colour")
    assert settings_of(page) == "data=xor&rate=0.1"


def test_a_link_means_the_same_on_a_server_with_a_file(visit, serve, penguins):
    with serve(make_app(OwnTable(penguins, ReadOptions()))) as server:
        page = visit("", server)
        expect(page.get_by_role("radio", name="Table")).to_be_checked()
        page.goto(f"{server}/#hidden=3&rate=0.1")
        expect(page.get_by_role("radio", name="Circles")).to_be_checked()
        page.goto(f"{server}/#target=sex&x1=wingspan")
        expect(page.locator("#error")).to_contain_text("wingspan")
        expect(page.locator("#legend")).to_contain_text("female")


def test_a_restart_is_survived_and_announced(visit, serve):
    with serve(make_app()) as server:
        page = visit("hidden=3&stop=5&speed=0", server)
        press(page, "Step one epoch")
    press(page, "Play")
    expect(page.locator("#error")).to_contain_text("has stopped")
    with serve(make_app(), int(server.rpartition(":")[2])):
        press(page, "Play")
        expect(page.locator("#notice")).to_contain_text("no longer had the run at epoch 1")
        expect(page.locator("#error")).to_be_hidden()
        assert (number(page, "#epoch"), settings_of(page)) == (5, "hidden=3&speed=0&stop=5")


def test_reading_options_are_chosen_on_the_page(visit, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Data")
    for i in range(-1, 30):
        book.active.append(["who", "what", "why"] if i < 0 else [f"a{i}", f"b{i}", f"c{i}"])
        sheet.append(["a", "b", "y"] if i < 0 else [i or -999, i * i % 7 + 0.5, i % 2])
    book.save(tmp_path / "book.xlsx")
    page = visit()
    page.set_input_files("#file", tmp_path / "book.xlsx")
    expect(page.locator("#error")).to_contain_text("'Data'")
    for label, text, note in ("Sheet", "Data", "book.xlsx"), ("Missing", "-999", "Left out 1 row"):
        page.get_by_label(label).press_sequentially(text)
        page.keyboard.press("Enter")
        expect(page.locator("#notes")).to_contain_text(note)

    upload(
        page, "marks.csv", "a\tb\ty\n" + "".join(f"1,{i}\t{i}\t{i % 2}\n" for i in range(101, 131))
    )
    page.get_by_label("Decimal").select_option("comma")
    expect(page.locator("#notes")).to_contain_text("marks.csv")
    press(page, "Follow one row")
    expect(page.locator("#working")).to_contain_text("a = 1.1")


def test_a_target_with_too_many_classes_is_listed_with_the_reason(visit):
    page = visit()
    upload_rows(
        page, "a,b,y,town", [(i, i * i % 7, i % 2, "abcdefghijkl"[i % 12]) for i in range(60)]
    )
    expect(page.locator("[name=target] :disabled")).to_have_text(
        "town (12 classes, and the limit is 10)"
    )
